SELECT * FROM `{{ library }}.source_days`(@observation, @flow.options.time_zone)
