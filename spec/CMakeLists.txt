troupe_library(troupe_spec FOLDERS . LINKS troupe_state deps::re2)
