troupe_optimise_less(client/credentials client/services client/templates vault why)
troupe_library(troupe_runtime FOLDERS runtime PRECOMPILED troupe_plain_headers
               LINKS troupe_state deps::caf)
troupe_library(troupe_placer FOLDERS placer LINKS troupe_spec)
troupe_schema(troupe_secrets_schema PROTOS actors/keyring/secrets.proto LINKS troupe_job_schema)
troupe_library(troupe_leader FOLDERS access allocation deployment evaluation job keyring leader node
                                     registry variables vault
               LINKS troupe_runtime troupe_placer troupe_drivers troupe_secrets_schema)
troupe_schema(troupe_why_schema PROTOS actors/why/why.proto LINKS troupe_job_schema)
troupe_library(troupe_why FOLDERS why LINKS troupe_leader troupe_why_schema)
troupe_schema(troupe_client_schema PROTOS actors/client/local.proto LINKS troupe_records)
troupe_schema(troupe_templates_schema PROTOS actors/client/templates/note.proto)
troupe_library(troupe_client FOLDERS client
               LINKS troupe_runtime troupe_drivers troupe_client_schema troupe_secrets_schema
                     troupe_templates_schema)
