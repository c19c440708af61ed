NOT IFNULL(
  partition_date < @flow.options.earliest_date OR partition_date > @flow.options.latest_date OR (
    @flow.options.execution_mode = 'date_range'
    AND (partition_date < @flow.options.start_date OR partition_date > @flow.options.end_date)
  ),
  FALSE
)
