# A small web service: each copy answers with its own name and its node's.
variable "copies" {
  type    = number
  default = 4
}

job "web" {
  group "site" {
    count = var.copies

    # Without this, the copies would be packed onto as few nodes as can hold them.
    spread {
      attribute = "${node.unique.name}"
    }

    update {
      max_parallel     = 2
      min_healthy_time = "1s"
      auto_revert      = true
    }

    network {
      port "http" {}
    }

    task "serve" {
      driver = "raw_exec"

      env {
        PAGE = "Hello from ${NOMAD_ALLOC_NAME} on ${node.unique.name}"
      }

      config {
        command = "/bin/sh"
        args = ["-c", <<-EOT
          echo "$PAGE" > local/index.html
          exec python3 -m http.server --directory local --bind "$NOMAD_IP_http" "$NOMAD_PORT_http"
          EOT
        ]
      }

      resources {
        cpu    = 100
        memory = 64
      }
    }
  }
}
