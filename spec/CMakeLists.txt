troupe_schema(troupe_spec_schema PROTOS spec/config/agent.proto spec/job/diff.proto
              LINKS troupe_records)

troupe_library(troupe_spec FOLDERS . LINKS troupe_state troupe_spec_schema deps::re2 deps::crypto)
