# A server and a client in one agent, which only this machine can reach:
#   troupe agent -config single.hcl
# Unlike `troupe agent -dev`, it keeps its jobs, and its tasks outlive it.
# If you are not root, add -data-dir with a folder of your own.
data_dir = "/var/lib/troupe"

server {
  enabled          = true
  bootstrap_expect = 1
}

client {
  enabled = true

  # Left for the system, in MHz and MiB.
  reserved {
    cpu    = 200
    memory = 256
  }
}

# raw_exec runs programs with no isolation, as the agent's user, so it is off unless asked for.
plugin "raw_exec" {
  config {
    enabled = true
  }
}
