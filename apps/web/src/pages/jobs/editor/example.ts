export const example = `job "hello" {
  group "web" {
    count = 2

    network {
      port "http" {
        to = 80
      }
    }

    update {
      canary      = 1
      auto_revert = true
    }

    service {
      name     = "hello"
      provider = "nomad"
      port     = "http"
    }

    task "server" {
      driver = "docker"

      config {
        image = "nginx:alpine"
        ports = ["http"]
      }

      resources {
        cpu    = 100
        memory = 64
      }
    }
  }
}
`;
