# The demo's server. Its ports are not the usual ones, so that it can run beside another agent.
name = "server"

ports {
  http = 14646
  rpc  = 14647
  serf = 14648
}

server {
  enabled          = true
  bootstrap_expect = 1

  # A silent node is down after about 3 seconds instead of 20.
  min_heartbeat_ttl = "1s"
  heartbeat_grace   = "2s"
}
