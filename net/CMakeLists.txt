troupe_schema(troupe_api PROTOS net/api.proto LINKS troupe_spec_schema troupe_view_schema)

troupe_library(troupe_net FOLDERS . LINKS troupe_api troupe_leader troupe_client deps::grpc Boost::url)
