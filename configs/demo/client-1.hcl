name = "client-1"

ports {
  http = 14746
}
