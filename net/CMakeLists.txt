troupe_library(troupe_net FOLDERS . LINKS troupe_leader troupe_client deps::grpc Boost::url)
