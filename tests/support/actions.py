"""Events and actions for the tests and the benchmark of file pipelines."""

# Every action, over documents that hold an array of GA4 events.
# Tests that deploy flows with files share this project, and so one library.
FILES_PROJECT = "file-pipelines"
GA4_ACTIONS = """
- json: {input-field: data}
- expand-events: {array-field: events}
- flatten: {input-field: events, separator: "."}
- rename:
    fields:
      "events.event_params.key": param_key
      "events.event_params.value.string_value": param_value
- filter: {how: {expression: "events.name == 'purchase'"}}
- convert: {fields: {events.event_timestamp: num}}
- time:
    input-field: events.event_timestamp
    input-formats: [epoch_usecs]
    output-field: '@timestamp'
    output-format: default_iso
- add:
    output-fields:
      dataset: "{{dataset}}"
      ga4_source_file: "${msg|message_content.object_name||unknown}"
- assert: {condition: "exists(events.user_pseudo_id)", message: no user}
- assert: {condition: "exists(events.event_params)", message: no parameters}
"""


def parameter(key, **slot):
    return {"key": key, "value": dict.fromkeys(["string_value", "int_value", "float_value", "double_value"]) | slot}


def ga4_event(name, **fields):
    parameters = [
        parameter("page", string_value="/pay"),
        parameter("session", int_value="7"),
        parameter("value", double_value=9.5),
    ]
    event = {"name": name, "event_timestamp": "1735732800123456", "user_pseudo_id": "u1", "event_params": parameters}
    return {key: value for key, value in (event | fields).items() if value is not None}


def column(rows, name):
    return [row[name] for row in rows]


def messages(rows):
    """Why each row of a transform would fail its date, or None."""
    return [row["bqtools_problem"] and row["bqtools_problem"]["message"] for row in rows]
