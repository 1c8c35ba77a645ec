# What the demo's clients share. Each adds a file with its name and port.
client {
  enabled           = true
  servers           = ["127.0.0.1:14647"]
  network_interface = "lo"
}

plugin "raw_exec" {
  config {
    enabled = true
  }
}
