# A server and a client in one agent, which only this machine can reach.
# The agent reads every .hcl and .json file in this folder, in name order.
# /usr/share/doc/troupe/docs has agent-config.md for the settings, and operations.md for a cluster.
data_dir = "/var/lib/troupe"

server {
  enabled          = true
  bootstrap_expect = 1
}

client {
  enabled = true
}

# The agent is root, so without this any user or task here could have it run programs.
# `troupe acl bootstrap` gives the first token.
acl {
  enabled = true
}
