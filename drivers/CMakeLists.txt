troupe_schema(troupe_view_schema PROTOS drivers/views.proto LINKS troupe_job_schema)
troupe_library(troupe_drivers FOLDERS base files host raw_exec task
               LINKS troupe_spec troupe_view_schema)
