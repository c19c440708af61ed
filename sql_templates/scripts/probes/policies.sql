{# Raises if a run would refuse to replace the table. #}
{% import 'library/tables/types.sql' as table_types %}
DECLARE v_storage {{ table_types.storage }};

CALL `{{ library }}.describe_storage`({{ table | literal }}, v_storage);
CALL `{{ library }}.refuse_loss_of_policies`({{ table | literal }}, v_storage);
