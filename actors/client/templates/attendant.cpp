// A template goes round: render a draft, let it settle for its `wait`, note the intent, write the
// file, and carry out its change_mode. The note says where each stands, so a crash loses no step.
#include <algorithm>

#include "actors/client/launch.hpp"
#include "actors/client/premises.hpp"
#include "actors/client/templates/changes.hpp"
#include "actors/client/templates/templates.hpp"
#include "actors/client/templates/workbench.hpp"
#include "actors/keyring/node_token.hpp"

namespace troupe::client::templates {
namespace {

using namespace std::chrono_literals;

constexpr duration file_poll_interval = 2s;
// How long a task that has its files waits for newer ones before it starts again.
constexpr duration answer_patience = 2s;
constexpr duration missing_event_delay = 3s;
constexpr std::size_t names_in_event = 3;
constexpr std::size_t change_threads = 4;

// A change that waits for quiet.
struct settling {
  std::string output;
  instant first_seen;
  instant last_changed;
};

instant settled_at(const settling& change, const pb::Template& file,
                   const pb::AgentConfig::Templates& config) {
  const auto& asked = file.has_wait() ? file.wait() : config.wait();
  const auto& bounds = config.wait_bounds();
  const auto bounded = [&](std::int64_t nanos) {
    if (bounds.max() > 0) nanos = std::min(nanos, bounds.max());
    return duration(file.has_wait() ? std::max(nanos, bounds.min()) : nanos);
  };
  const duration least = bounded(asked.min());
  const duration most =
      asked.max() > 0 ? bounded(asked.max()) : 4 * std::min<duration>(least, 8760h);
  return std::min(change.last_changed + least, change.first_seen + most);
}

// Those that a new run must render again. An `env` file must also be as it was written.
std::set<int> lost_files(const task_files& files, const commission& given,
                         const pb::TemplatesNote& note) {
  std::set<int> lost;
  for (int place = 0; place < note.files_size(); ++place) {
    const pb::Template& file = given.context.task->templates(place);
    const std::string& output = note.files(place).output();
    if (output.empty()) continue;
    if (!files.has_destination(file) ||
        (file.env() && output != digest_of(given.context.placement->id() +
                                           files.read_destination(file).value_or("")))) {
      lost.insert(place);
    }
  }
  return lost;
}

class templates_attendant final : public attendant {
 public:
  explicit templates_attendant(std::shared_ptr<sources> shared) : sources_(std::move(shared)) {}

  void look(post& self) override {
    if (self.wanted() == stage::release) {
      if (is_busy_) {
        self.wait_for({.reason = "its templates are being rendered"});
      } else {
        self.released();
      }
      return;
    }
    if (self.wanted() != stage::serve) return;
    if (run_ != self.run()) begin_run(self);
    if (!is_busy_ && survey_) take_drafts(self);
    if (self.wanted() != stage::serve) return;
    say_how_it_stands(self);
    if (environment_ && !is_writing_) actions_.look(self);
    if (!is_busy_) render_if_stale(self);
    self.set_note(note_.SerializeAsString());
  }

 private:
  static bool is_preparing(const post& self) { return self.task_step() == pb::STEP_PREPARING; }

  static std::optional<bool> builtin_services(const premises& home) {
    return home.informed ? std::optional(home.builtin_services.load()) : std::nullopt;
  }

  static bool is_under_acls(const post& self) { return self.home().book->node()->acl_enabled(); }

  // A template does not see what templates add to the environment, so none depends on itself.
  static commission commission_of(const post& self) {
    const auto& provided = self.own()->task(self.task()->name()).provided;
    commission made{.context = context_of(self.home(), *self.own(), *self.task()),
                    .vault = {.space = self.task()->vault().namespace_()},
                    .builtin_services = builtin_services(self.home())};
    if (is_under_acls(self)) {
      made.task_token = keyring::node_token(*self.home().node.load(), self.own()->placement().id(),
                                            self.task()->name());
    }
    made.context.provided.clear();
    for (const auto& [kind, given] : provided) {
      if (kind == duty::templates) continue;
      for (const auto& [name, text] : given.environment) made.context.provided[name] = text;
    }
    const auto& tokens = provision_of(provided, duty::vault_token).tokens;
    if (const auto token = tokens.find("vault"); token != tokens.end())
      made.vault.token = token->second;
    return made;
  }

  void begin_run(post& self) {
    if (!bench_ && !note_.ParseFromString(self.note())) note_.Clear();
    const bool is_new_run = note_.run() != self.run();
    const bool starts_afresh = is_new_run && self.task()->restart().render_templates();
    // Files are not synced, so they cannot be trusted once the machine has gone down.
    if (starts_afresh || note_.boot_id() != self.home().boot_id) note_.clear_files();
    note_.set_run(self.run());
    note_.set_boot_id(self.home().boot_id);
    while (note_.files_size() < self.task()->templates_size()) note_.add_files();
    is_in_use_ = !is_preparing(self);
    for (auto& file : *note_.mutable_files()) {
      if (!is_in_use_ && file.unwritten()) file.Clear();
      if (!is_in_use_) file.clear_owed();
    }
    if (!bench_ || starts_afresh) {
      bench_ = std::make_shared<workbench>(
          self.home(), sources_, self.later<>([this] { is_stale_ = true; }), starts_afresh);
    }
    run_ = self.run();
    run_began_ = self.now();
    is_stale_ = true;
    survey_.reset();
    environment_.reset();
    settling_.clear();
    actions_.forget_plans();
  }

  // Runs `work` on another thread, and then `take` here, unless the run has ended meanwhile.
  template <class Work, class Take>
  std::function<void()> errand_for(post& self, Work work, Take take) {
    using outcome = std::invoke_result_t<Work>;
    is_busy_ = true;
    const auto done = self.later<result<outcome>>([this, &self, take, run = run_](auto made) {
      is_busy_ = is_writing_ = false;
      if (self.run() != run || self.wanted() == stage::release) return;
      if (made) {
        take(std::move(*made));
      } else {
        give_up(self, "Template failed: " + made.error().message);
      }
    });
    // A change that many tasks follow takes a few threads, and none that new work needs.
    auto& threads = is_in_use_ ? self.home().errands : self.home().setups;
    std::string key = fmt::format("{}/{}", self.own()->placement().id(), self.task()->name());
    if (is_in_use_)
      key = fmt::format("templates/{}", std::hash<std::string>()(key) % change_threads);
    return [&threads, key, work = std::move(work), done] {
      threads.post(key, [work, done] {
        try {
          done(work());
        } catch (const std::exception& thrown) {
          done(fail(fault::internal, "{}", thrown.what()));
        }
      });
    };
  }

  void render_if_stale(post& self) {
    const auto& provided = self.own()->task(self.task()->name()).provided;
    provisions earlier(provided.begin(), provided.lower_bound(duty::templates));
    const bool polls = survey_ && survey_->reads_files;
    if (polls) self.wake_by(rendered_at_ + file_poll_interval);
    if (!is_stale_ && earlier == earlier_ && was_builtin_ == builtin_services(self.home()) &&
        was_under_acls_ == is_under_acls(self) &&
        !(polls && self.now() >= rendered_at_ + file_poll_interval)) {
      return;
    }
    is_stale_ = false;
    earlier_ = std::move(earlier);
    was_builtin_ = builtin_services(self.home());
    was_under_acls_ = is_under_acls(self);
    rendered_at_ = self.now();
    const auto work = [&home = self.home(), bench = bench_, given = commission_of(self),
                       note = note_, checks_files = !is_in_use_ && !survey_] {
      auto lost = checks_files ? lost_files({home, given.context}, given, note) : std::set<int>();
      std::set<int> rendered;
      for (int place = 0; place < note.files_size(); ++place) {
        const auto& file = note.files(place);
        if (!file.output().empty() && !file.unwritten() && !lost.contains(place))
          rendered.insert(place);
      }
      return std::pair(bench->render(given, rendered), std::move(lost));
    };
    errand_for(self, work, [this](std::pair<survey, std::set<int>> made) {
      survey_ = std::move(made.first);
      for (const int place : made.second) note_.mutable_files(place)->Clear();
    })();
  }

  bool has_settled(post& self, int place, const draft& made) {
    auto& change = settling_.try_emplace(place, settling{.first_seen = self.now()}).first->second;
    if (std::exchange(change.output, made.output) != made.output) change.last_changed = self.now();
    const instant due = settled_at(change, self.task()->templates(place),
                                   self.home().configured.agent.client().templates());
    if (self.now() < due) self.wake_by(due);
    return self.now() >= due;
  }

  void take_drafts(post& self) {
    std::map<int, std::string> texts;
    bool replaces = false;
    for (auto& [place, made] : survey_->drafts) {
      auto& file = *note_.mutable_files(place);
      const bool exists = !file.output().empty();
      const bool is_current = exists && !file.unwritten() &&
                              (file.inputs() == made.inputs || file.output() == made.output);
      if (is_current || !made.lacking.empty()) {
        made.text = std::string();
        settling_.erase(place);
        continue;
      }
      if (!made.error.empty()) {
        give_up(self, "Template failed: " + made.error);
        return;
      }
      if (exists && is_in_use_ && !file.unwritten() && !has_settled(self, place, made)) continue;
      settling_.erase(place);
      replaces = replaces || exists;
      file.set_output(made.output);
      file.set_inputs(made.inputs);
      file.set_unwritten(true);
      if (exists && is_in_use_ && self.task()->templates(place).change_mode() != "noop")
        file.set_owed(true);
      texts[place] = std::move(made.text);
    }
    if (texts.empty() && environment_) return;
    const auto begin = writing(self, std::move(texts));
    if (replaces) {
      self.once_durable(begin);
    } else {
      begin();
    }
  }

  // It ends by reading the environment.
  std::function<void()> writing(post& self, std::map<int, std::string> texts) {
    const auto places = texts | std::views::keys;
    const auto take = [this, &self, written = std::vector(places.begin(), places.end())](
                          result<drivers::variables> environment) {
      if (!environment) return give_up(self, "Template failed: " + environment.error().message);
      environment_ = std::move(*environment);
      for (const int place : written) note_.mutable_files(place)->set_unwritten(false);
      if (!written.empty() && survey_->reads_files) is_stale_ = true;
    };
    const auto work = [&home = self.home(), context = commission_of(self).context,
                       texts = std::make_shared<decltype(texts)>(
                           std::move(texts))]() -> result<drivers::variables> {
      const task_files files(home, context);
      for (const auto& [place, text] : *texts) {
        const auto written = files.write_destination(context.task->templates(place), text);
        if (!written) return fail(written);
      }
      return environment_in(files, *context.task);
    };
    is_writing_ = true;
    return errand_for(self, work, take);
  }

  // What keeps a template from being rendered, with those that have no file yet first.
  std::vector<std::pair<int, lack>> lacks() const {
    std::vector<std::pair<int, lack>> all;
    if (!survey_) return all;
    for (const auto& [place, made] : survey_->drafts) {
      for (const lack& each : made.lacking) all.emplace_back(place, each);
    }
    std::ranges::stable_sort(all, {}, [&](const auto& each) {
      return std::pair(!note_.files(each.first).output().empty(), !each.second.is_known);
    });
    return all;
  }

  void say_how_it_stands(post& self) {
    const auto lacking = lacks();
    const bool has_files = std::ranges::all_of(note_.files(), [&](const auto& file) {
      return !file.output().empty() && (is_in_use_ || !file.unwritten());
    });
    const bool expects_news =
        !is_in_use_ && self.now() < run_began_ + answer_patience &&
        std::ranges::any_of(lacking, [](const auto& each) { return !each.second.is_known; });
    if (expects_news) self.wake_by(run_began_ + answer_patience);
    const bool is_ready = has_files && environment_ && !expects_news;
    if (is_ready) {
      is_in_use_ = true;
      self.ready(*environment_, {});
    }
    if (!lacking.empty()) {
      const auto& [place, first] = lacking.front();
      self.wait_for({.reason = fmt::format("its template {} needs {}, {}",
                                           self.task()->templates(place).destination(), first.name,
                                           first.explanation),
                     .remedy = first.remedy});
    } else if (!is_ready) {
      self.wait_for({.reason = "its templates are being rendered"});
    }
    tell_of_missing(self, lacking);
  }

  void tell_of_missing(post& self, const std::vector<std::pair<int, lack>>& lacking) {
    std::set<std::string> names;
    for (const auto& each : lacking) names.insert(each.second.name);
    if (names.empty() || missing_.empty()) missing_since_ = self.now();
    if (names.empty()) told_missing_.clear();
    missing_ = std::move(names);
    if (missing_ == told_missing_) return;
    if (self.now() < missing_since_ + missing_event_delay) {
      self.wake_by(missing_since_ + missing_event_delay);
      return;
    }
    missing_since_ = self.now();
    told_missing_ = missing_;
    std::vector<std::string> shown(missing_.begin(), missing_.end());
    if (shown.size() > names_in_event) {
      shown.resize(names_in_event);
      shown.push_back(fmt::format("and {} more", missing_.size() - names_in_event));
    }
    tell(self, "Template", fmt::format("Missing: {}", fmt::join(shown, ", ")));
  }

  const std::shared_ptr<sources> sources_;
  std::shared_ptr<workbench> bench_;
  pb::TemplatesNote note_;
  change_actions actions_{note_};
  bool is_busy_ = false;
  bool is_writing_ = false;

  // For one run.
  std::uint64_t run_ = 0;
  instant run_began_;
  bool is_in_use_ = false;  // The task may have started with the files as they are.
  std::optional<survey> survey_;
  std::optional<drivers::variables> environment_;
  std::map<int, settling> settling_;

  // As they were for the latest rendering.
  bool is_stale_ = true;
  instant rendered_at_;
  provisions earlier_;
  std::optional<bool> was_builtin_;
  bool was_under_acls_ = false;

  std::set<std::string> missing_;
  std::set<std::string> told_missing_;
  instant missing_since_;
};

}  // namespace

attendant_factory factory(premises& home) {
  return [shared = std::make_shared<sources>(home)] {
    return std::make_unique<templates_attendant>(shared);
  };
}

}  // namespace troupe::client::templates
