name = "client-2"

ports {
  http = 14846
}
