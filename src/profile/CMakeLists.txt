assay_part(profile
  SOURCES account.c breakdown.c inputs.c load.c load_file.c load_gaps.c load_levels.c
          load_resources.c load_stacks.c load_values.c metric.c name_cache.c names.c profile.c
          query.c query_stacks.c sites.c totals.c growth.c load_history.c load_scans.c timeline.c
  LINKS base recording symbols)
