// Implements the public Loader and Batch on the loader's Epoch.
#include <shard/loader.h>
#include <unistd.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "loader/api/saved_state.h"
#include "loader/api/settings.h"
#include "loader/warnings.h"

namespace shard {

struct Batch::Content {
  loading::LoadedBatch batch;
  std::shared_ptr<const loading::LoaderCoreOptions> options;

  [[nodiscard]] const loading::SampleRef& at(std::size_t sample) const {
    if (sample < batch.samples.size()) return batch.samples[sample];
    throw_usage_error({}, message("sample number {} is out of range. The batch has {}", sample,
                                  counted(batch.samples.size(), "sample")));
  }
  [[nodiscard]] const loading::DecodeOptions& decoding() const {
    if (options->decode) return *options->decode;
    throw_usage_error({}, message("this batch has no pixels. Set LoaderOptions::decode"));
  }
};

std::size_t Batch::size() const { return content_->batch.samples.size(); }

std::string_view Batch::key(std::size_t sample) const {
  const loading::SampleRef& ref = content_->at(sample);
  return ref.chunk->index->key(ref.sample);
}

std::optional<std::string_view> Batch::field(std::size_t sample, std::string_view name) const {
  const loading::SampleRef& ref = content_->at(sample);
  return ref.chunk->find(ref.sample, name);
}

std::int64_t Batch::label(std::size_t sample) const {
  require_usage(content_->options->parses_labels,
                "this batch has no labels. Set LoaderOptions::parse_labels");
  return content_->at(sample).label;
}

std::size_t Batch::dataset(std::size_t sample) const { return content_->at(sample).chunk->dataset; }

bool Batch::is_repeat(std::size_t sample) const { return content_->at(sample).is_repeat; }

ImageSize Batch::image_size() const {
  std::ignore = content_->decoding();
  return {content_->batch.size.width, content_->batch.size.height};
}

std::span<const std::byte> Batch::images() const {
  const std::span first = content_->decoding().slots(content_->batch, 0).image;
  return {first.data(), size() * first.size()};
}

std::span<const std::byte> Batch::masks() const {
  const std::span first = content_->decoding().slots(content_->batch, 0).mask;
  require_usage(!first.empty(), "this batch has no masks. Set ImageDecoding::mask_field");
  return {first.data(), size() * first.size()};
}

ImageCrop Batch::crop(std::size_t sample) const {
  std::ignore = content_->decoding();
  const loading::SampleRef& ref = content_->at(sample);
  const image::Box& box = ref.crop_spec.box;
  return {box.left,
          box.top,
          box.width,
          box.height,
          ref.crop_spec.mirrored,
          {ref.original_size.width, ref.original_size.height}};
}

std::span<const Error> Batch::replaced() const { return content_->batch.replaced; }

class Loader::State {
 public:
  State(const LoaderOptions& options, FindingLog& findings)
      : loader(loading::open_loader(options, findings)), cancel_(options.cancel) {
    add_warnings(findings.findings().listed);
    add_warnings(loading::setup_warnings(*loader));
    if (options.parse_labels) warn_of_unnamed_labels();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    // A forked child inherits the threads' locks but not the threads, so it must leak the epoch.
    if (process_ != getpid()) std::ignore = epoch_.release();
  }

  std::optional<Batch> next() {
    require_own_process();
    if (std::exchange(has_ended_epoch_, false)) return std::nullopt;
    is_restored = false;
    std::optional<loading::LoadedBatch> batch = take();
    if (!batch || ++position.step == epoch_->steps()) move_to({position.number + 1});
    if (!batch) return std::nullopt;  // too little was left for the sizes of a resumed job
    has_ended_epoch_ = !epoch_;
    add_warnings(loading::batch_warnings(*loader, *batch));
    return Batch(std::make_shared<const Batch::Content>(std::move(*batch), options_));
  }

  void move_to(loading::EpochStart start) {
    require_own_process();
    epoch_.reset();
    position = std::move(start);
    has_ended_epoch_ = is_restored = false;
  }

  const std::shared_ptr<loading::LoaderCore> loader;
  loading::EpochStart position;
  bool is_restored = false;  ///< The position is from load_state(), and no batch has followed.
  std::vector<Finding> warnings;

 private:
  std::optional<loading::LoadedBatch> take() try {
    const auto poll = [cancel = cancel_] {
      if (cancel != nullptr && *cancel) throw Error(ErrorKind::cancelled, {}, "interrupted");
    };
    poll();
    if (!epoch_) epoch_ = std::make_unique<loading::Epoch>(loader, position, poll);
    return epoch_->next();
  } catch (...) {
    epoch_.reset();
    throw;
  }

  void require_own_process() const {
    require_usage(process_ == getpid(),
                  "this Loader was made in another process, and a forked process does not inherit "
                  "its threads. Make a new Loader, and pass it this one's state()");
  }

  void add_warnings(const std::vector<Finding>& found) {
    for (const Finding& finding : found) {
      if (std::ranges::count(warnings, finding.code, &Finding::code) == 0)
        warnings.push_back(finding);
    }
  }

  void warn_of_unnamed_labels() {
    if (loader->datasets().classes().empty()) return;
    for (const std::shared_ptr<const Catalog>& catalog : loader->datasets().catalogs()) {
      const Manifest& manifest = catalog->manifest();
      if (!manifest.classes.empty() || !is_one_of("cls", manifest.fields)) continue;
      add_warnings({{Severity::warning,
                     "classes_unknown",
                     "this dataset has no class names, so its labels are taken to mean the same as "
                     "those of the other datasets. If they do not, pack it again with --classes",
                     {.path = catalog->folder()}}});
    }
  }

  /// A copy, so that a Batch does not keep the loader's idle memory.
  std::shared_ptr<const loading::LoaderCoreOptions> options_ =
      std::make_shared<const loading::LoaderCoreOptions>(loader->options());
  const std::atomic<bool>* cancel_;
  int process_ = getpid();
  std::unique_ptr<loading::Epoch> epoch_;
  bool has_ended_epoch_ = false;  ///< The last batch has been returned, but not yet the end.
};

Loader::Loader(const LoaderOptions& options) {
  FindingLog findings;
  state_ = std::make_shared<State>(options, findings);
}

std::optional<Batch> Loader::next() { return state_->next(); }

std::uint64_t Loader::steps() const { return state_->loader->steps(); }

std::uint64_t Loader::epoch() const { return state_->position.number; }

void Loader::set_epoch(std::uint64_t epoch) {
  if (!state_->is_restored || epoch != state_->position.number) state_->move_to({epoch});
}

std::string Loader::state() const { return loading::save_state(*state_->loader, state_->position); }

void Loader::load_state(std::string_view state) {
  state_->move_to(loading::restore_state(*state_->loader, state));
  state_->is_restored = true;
}

const std::vector<std::string>& Loader::classes() const {
  return state_->loader->datasets().classes();
}

const std::vector<Finding>& Loader::warnings() const { return state_->warnings; }

}  // namespace shard
