# Batch work on demand:
#   troupe job run count-words.nomad.hcl
#   echo "one two three" | troupe job dispatch -meta owner=ann count-words -
job "count-words" {
  type = "batch"

  parameterized {
    payload       = "required"
    meta_required = ["owner"]
  }

  group "count" {
    task "count" {
      driver = "raw_exec"

      dispatch_payload {
        file = "text"
      }

      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"$NOMAD_META_owner sent $(wc -w < local/text) words\""]
      }

      resources {
        cpu    = 100
        memory = 32
      }
    }
  }
}
