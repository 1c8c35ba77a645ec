troupe_schema(troupe_job_schema PROTOS state/schema/options.proto state/schema/job.proto)
troupe_schema(troupe_records PROTOS state/schema/records.proto state/schema/session.proto
              LINKS troupe_job_schema)
troupe_schema(troupe_access_records PROTOS state/schema/access.proto LINKS troupe_job_schema)
troupe_schema(troupe_raft_schema PROTOS state/journal/raft.proto)

troupe_library(troupe_state FOLDERS .
               LINKS troupe_records troupe_access_records troupe_raft_schema
                     deps::absl deps::lmdb deps::spdlog deps::raft
                     Threads::Threads)
