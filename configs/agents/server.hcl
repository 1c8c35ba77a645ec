# The server of a cluster on a private network. client.hcl joins it.
#   troupe agent -config server.hcl
# Put this machine's address for 10.0.0.1, here, in client.hcl and for the CLI:
#   export NOMAD_ADDR=http://10.0.0.1:4646
data_dir  = "/var/lib/troupe"
bind_addr = "10.0.0.1"

# Whoever reaches these ports can run commands on every node, so an agent that listens beyond
# loopback must say that this is meant.
acl {
  enabled = false
}

tls {
  rpc = false
}

server {
  enabled          = true
  bootstrap_expect = 1

  # Finished jobs stay for a day instead of four hours.
  job_gc_threshold = "24h"
}
