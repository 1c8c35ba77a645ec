troupe_schema(troupe_container_schema PROTOS spec/drivers/containers.proto LINKS troupe_job_schema)
troupe_schema(troupe_program_schema PROTOS spec/drivers/programs.proto LINKS troupe_job_schema)
troupe_schema(troupe_spec_schema
              PROTOS spec/config/agent.proto spec/job/diff.proto spec/job/envelope.proto
              LINKS troupe_records)

# For the job file functions yamldecode, yamlencode and bcrypt.
troupe_dependency(hcl_functions STATIC yaml crypt)

troupe_optimise_less(config hcl template)
troupe_library(troupe_spec FOLDERS . PLAIN acl hcl template text
               LINKS troupe_state troupe_spec_schema deps::re2 deps::crypto deps::hcl_functions
                     troupe_container_schema troupe_program_schema Boost::url)
