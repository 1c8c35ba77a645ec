troupe_schema(troupe_job_schema PROTOS state/schema/options.proto state/schema/job.proto)
troupe_schema(troupe_records PROTOS state/schema/records.proto state/schema/session.proto
              LINKS troupe_job_schema)

troupe_library(troupe_state FOLDERS .
               LINKS troupe_records deps::absl deps::lmdb deps::spdlog PkgConfig::raft
                     Threads::Threads)
