troupe_library(troupe_drivers FOLDERS . LINKS troupe_spec)
