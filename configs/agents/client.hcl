# A node of the cluster that server.hcl starts:
#   troupe agent -config client.hcl
data_dir = "/var/lib/troupe"

# A client only dials out, so its own port can stay private.
bind_addr = "127.0.0.1"

# Jobs move to other nodes before this agent stops on SIGTERM. When it is back, it takes no
# work until you run `troupe node eligibility -enable -self`.
leave_on_terminate = true

client {
  enabled = true
  servers = ["10.0.0.1"]

  # Jobs can place by these, as ${meta.rack}.
  meta {
    rack = "r1"
  }

  drain_on_shutdown {
    deadline = "5m"
  }
}

plugin "raw_exec" {
  config {
    enabled = true
  }
}
