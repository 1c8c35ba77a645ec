troupe_library(troupe_agent FOLDERS agent LINKS troupe_net)
troupe_library(troupe_cli FOLDERS cli LINKS troupe_spec Boost::program_options)
