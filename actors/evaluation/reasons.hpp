// Why an allocation is stopped, in its DesiredDescription.
#pragma once

namespace troupe::evaluation::reason {

inline constexpr auto job_stopped = "alloc not needed because its job was stopped";
inline constexpr auto not_needed = "alloc not needed due to job update";
inline constexpr auto updated = "alloc is being updated due to job update";
inline constexpr auto lost = "alloc is lost since its node is down";
inline constexpr auto migrated = "alloc is being migrated";
inline constexpr auto rescheduled = "alloc was rescheduled because it failed";
inline constexpr auto requested = "alloc was stopped by an operator";
inline constexpr auto ended = "alloc ended and is being replaced";
inline constexpr auto canary_dropped = "canary not needed because its deployment has ended";
inline constexpr auto reconnected = "alloc not needed because a disconnected client returned";
inline constexpr auto misfit = "alloc not needed because its node no longer suits the job";
inline constexpr auto surplus = "alloc not needed because its slot has another holder";

}  // namespace troupe::evaluation::reason
