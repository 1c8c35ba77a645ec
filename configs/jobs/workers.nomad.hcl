# One group for each queue, from a variable:
#   troupe job run workers.nomad.hcl
#   troupe job run -var 'queues={mail={copies=3}}' workers.nomad.hcl
variable "queues" {
  type = map(object({ copies = number }))
  default = {
    mail   = { copies = 2 }
    images = { copies = 1 }
  }

  validation {
    condition     = length(var.queues) > 0
    error_message = "Name at least one queue."
  }
}

locals {
  all_queues = join(",", keys(var.queues))
}

job "workers" {
  dynamic "group" {
    for_each = var.queues
    iterator = queue
    labels   = [queue.key]

    content {
      count = queue.value.copies

      task "work" {
        driver = "raw_exec"

        # The first name is filled in when the file is read, and the second on the node.
        env {
          WORKER = "${queue.key}-${NOMAD_ALLOC_INDEX}"
          QUEUES = local.all_queues
        }

        config {
          command = "/bin/sh"
          args    = ["-c", "echo \"$WORKER of $QUEUES\"; exec sleep infinity"]
        }

        resources {
          cpu    = 50
          memory = 16
        }
      }
    }
  }
}
