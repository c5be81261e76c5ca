// Binds Loader and Epoch, and converts their settings from a Python dict.
#include "native/loading.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "loader/buckets.h"
#include "loader/warnings.h"
#include "native/decode_settings.h"
#include "native/gil.h"

namespace shard::python {
namespace {

/// The Python side has already validated the values.
loading::LoaderCoreOptions options_of(const nb::dict& settings) {
  const auto count = [&](const char* name) { return get<std::uint64_t>(settings, name); };
  using enum Remainder;
  const std::map<std::string, Remainder> remainders{{"keep", keep}, {"drop", drop}, {"pad", pad}};
  loading::LoaderCoreOptions options{
      .sampler = {.batch_size = count("batch_size"),
                  .rank = count("rank"),
                  .world_size = count("world_size"),
                  .remainder = remainders.at(get<std::string>(settings, "remainder")),
                  .shuffle = get<bool>(settings, "shuffle"),
                  .seed = count("seed"),
                  .window_samples = count("shuffle_buffer")},
      .parses_labels = get<bool>(settings, "parses_labels"),
      .replaces_corrupt = get<bool>(settings, "replaces"),
      .max_replaced = get<std::optional<double>>(settings, "max_replaced"),
      .memory_bytes = count("memory"),
      .threads = get<unsigned>(settings, "threads"),
      .prefetch = count("prefetch"),
      .timeout_seconds = get<double>(settings, "timeout")};
  options.read.cache_folder = from_bytes(get<nb::bytes>(settings, "cache_dir"));
  options.read.cache_bytes = count("cache_size");
  if (!settings["crop"].is_none()) options.decode = decode_options_of(settings);
  return options;
}

loading::DatasetList datasets_of(const std::vector<BoundSplit>& splits,
                                 const std::vector<double>& weights) {
  std::vector<std::shared_ptr<const Catalog>> catalogs;
  catalogs.reserve(splits.size());
  for (const BoundSplit& split : splits) catalogs.push_back(split.catalog);
  return loading::DatasetList(std::move(catalogs), weights);
}

/// Each is a world size, a batch size and a number of steps.
using EarlierTuples = std::vector<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>>;

std::vector<loading::EarlierSteps> earlier_of(const EarlierTuples& tuples) {
  std::vector<loading::EarlierSteps> earlier;
  earlier.reserve(tuples.size());
  for (const auto& [world_size, batch_size, steps] : tuples)
    earlier.push_back({world_size, batch_size, steps});
  return earlier;
}

struct BoundLoader {
  BoundLoader(const loading::DatasetList& datasets, const nb::dict& settings)
      : loader(std::make_shared<loading::LoaderCore>(datasets, options_of(settings))),
        content{.has_labels = get<bool>(settings, "has_labels"),
                .has_datasets = get<bool>(settings, "has_datasets"),
                .has_seeds = get<bool>(settings, "has_seeds")} {
    for (const nb::handle field : settings["fields"]) {
      content.fields.push_back(from_bytes(nb::cast<nb::bytes>(field)));
    }
  }

  [[nodiscard]] loading::DecoderCounters decoder_counters() const {
    return loader->decoder() != nullptr ? loader->decoder()->counters()
                                        : loading::DecoderCounters();
  }

  /// All are numbers, since those of several processes are added up.
  [[nodiscard]] nb::dict counters() const {
    const loading::LoaderCounters& counters = loader->counters;
    nb::dict out;
    out["bytes"] = loader->reads()->bytes_read.load();
    out["padded"] = counters.padded.load();
    out["dropped"] = counters.dropped.load();
    out["replaced"] = counters.replaced.load();
    out["read"] = counters.read_seconds.load();
    out["decode"] = counters.decode_seconds.load();
    const loading::DecoderCounters decoder = decoder_counters();
    out["gpu"] = decoder.seconds_awaiting_gpu;
    out["pinned"] = decoder.has_pinned;
    out["gpu_decoded"] = decoder.on_gpu;
    return out;
  }

  std::shared_ptr<loading::LoaderCore> loader;
  BatchContent content;
};

/// For one thread at a time, which the generator that owns it ensures.
class BoundEpoch {
 public:
  BoundEpoch(BoundLoader bound, std::uint64_t number, std::uint64_t step,
             const EarlierTuples& earlier, std::uint64_t stride)
      : bound_(std::move(bound)) {
    const WithoutGil unlocked;
    epoch_ = std::make_unique<loading::Epoch>(
        bound_.loader, loading::EpochStart{number, step, earlier_of(earlier), stride},
        check_signals);
  }
  BoundEpoch(const BoundEpoch&) = delete;
  BoundEpoch& operator=(const BoundEpoch&) = delete;
  ~BoundEpoch() { close(); }

  /// Returns a batch, the errors of the samples replaced in it, and warnings. The epoch must not be
  /// over.
  nb::object next() {
    if (!epoch_ || process_ != getpid()) {
      throw Error(ErrorKind::usage, {},
                  "this loop over the Loader was started in another process, and a forked process "
                  "does not inherit its threads. Start a new loop");
    }
    std::optional<loading::LoadedBatch> batch;
    {
      const WithoutGil unlocked;
      batch = epoch_->next();
    }
    nb::list errors;
    for (const Error& error : batch.value().replaced) errors.append(to_exception(error));
    return nb::make_tuple(to_batch(*batch, bound_.loader->options(), bound_.content), errors,
                          to_warnings(loading::batch_warnings(*bound_.loader, *batch)));
  }

  void close() {
    // A forked child inherits the threads' locks but not the threads, so it must leak the epoch.
    if (process_ != getpid()) std::ignore = epoch_.release();
    epoch_.reset();
  }

 private:
  BoundLoader bound_;
  std::unique_ptr<loading::Epoch> epoch_;
  int process_ = getpid();
};

}  // namespace

nb::list to_warnings(const std::vector<Finding>& findings) {
  nb::list warnings;
  for (const Finding& finding : findings) {
    const std::string text = to_string(finding.where) + ": " + finding.message;
    warnings.append(nb::make_tuple(finding.code, to_name(printable(text))));
  }
  return warnings;
}

void bind_loading(nb::module_& module) {
  module.def("bucket_sizes", [](std::uint32_t side, std::uint32_t step, double max_ratio) {
    nb::list sizes;
    for (const image::Size size : loading::bucket_sizes(side, step, max_ratio))
      sizes.append(nb::make_tuple(size.height, size.width));
    return sizes;
  });
  using loading::DatasetList;
  nb::class_<DatasetList>(module, "DatasetList")
      .def("__init__",
           [](DatasetList* self, const std::vector<BoundSplit>& splits,
              const std::vector<double>& weights) {
             new (self) DatasetList(datasets_of(splits, weights));
           })
      .def_prop_ro("classes", [](const DatasetList& list) { return to_names(list.classes()); })
      .def("draws", &DatasetList::draws);
  nb::class_<BoundLoader>(module, "Loader")
      .def(nb::init<const DatasetList&, const nb::dict&>())
      .def("steps_after",
           [](const BoundLoader& bound, std::uint64_t epoch, const EarlierTuples& earlier) {
             const WithoutGil unlocked;
             return bound.loader->make_sampler(epoch, earlier_of(earlier))->steps();
           })
      .def_prop_ro("steps", [](const BoundLoader& bound) { return bound.loader->steps(); })
      .def_prop_ro(
          "shuffle_buffer",
          [](const BoundLoader& bound) { return bound.loader->options().sampler.window_samples; })
      .def("warnings",
           [](const BoundLoader& bound) {
             return to_warnings(loading::setup_warnings(*bound.loader));
           })
      .def("jpeg_decoder",
           [](const BoundLoader& bound) {
             return to_name(printable(bound.decoder_counters().jpeg.description));
           })
      .def("counters", &BoundLoader::counters);
  nb::class_<BoundEpoch>(module, "Epoch")
      .def(nb::init<BoundLoader, std::uint64_t, std::uint64_t, const EarlierTuples&,
                    std::uint64_t>())
      .def("next", &BoundEpoch::next)
      .def("close", &BoundEpoch::close);
}

}  // namespace shard::python
