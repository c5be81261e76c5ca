// shardpack._native: the private extension module. _native.pyi has its signatures.
#include "base/threads/cpus.h"
#include "base/threads/thread_pool.h"
#include "common/quantities.h"
#include "formats/archive/junk.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"
#include "formats/webdataset/names.h"
#include "gpu/jpeg_decoder.h"
#include "native/arrays.h"
#include "native/gil.h"
#include "native/loading.h"
#include "native/shared_memory.h"
#include "query/query.h"
#include "reader/dataset_reader.h"
#include "reader/sample_media.h"

namespace shard::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        to_exception(error, dynamic_cast<const loading::TimeoutError*>(&error) != nullptr);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

template <class Work>
auto without_gil(Work work) {
  const WithoutGil unlocked;
  return work();
}

/// Runs `work` on a thread of its own, so that Ctrl-C ends the wait. A store may take minutes to
/// fail, so that thread may be abandoned, and `work` must own all that it uses.
template <class Work>
auto interruptibly(Work work) {
  const WithoutGil unlocked;
  ThreadPool waiter({.abandon_stuck_threads = true});
  auto result = waiter.submit(std::move(work));
  while (result.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
    check_signals();
  return result.get();
}

std::shared_ptr<const Catalog> open_catalog(const std::string& folder, const std::string& split) {
  const auto open = [folder, split] { return std::make_shared<const Catalog>(folder, split); };
  return is_url(folder) ? interruptibly(open) : without_gil(open);
}

/// Returns the subset of each shard, for with_subsets(), and warnings. Nothing is to be restricted
/// if the list is empty.
nb::tuple select_subsets(const BoundSplit& split, const nb::bytes& expression) {
  const auto cancel = std::make_shared<std::atomic<bool>>(false);
  const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> cancel_on_return(
      cancel.get(), [](std::atomic<bool>* flag) { *flag = true; });
  const auto [selected, findings] =
      interruptibly([cancel, whole = split.catalog, text = from_bytes(expression)] {
        const Runtime runtime{.cancel = cancel.get()};
        Job job(runtime);
        FindingLog found;
        auto catalog = select_samples(job, *whole, text, found);
        if (catalog->samples() == 0) throw nothing_selected(whole->folder());
        return std::pair(std::move(catalog), found.findings().listed);
      });
  nb::list subsets;
  for (const SampleSubset& subset : selected->subsets())
    subsets.append(nb::bytes(subset.encoded().data(), subset.encoded().size()));
  return nb::make_tuple(subsets, to_warnings(findings));
}

BoundSplit with_subsets(const BoundSplit& split, const nb::list& encoded) {
  std::vector<SampleSubset> subsets;
  for (const nb::handle one : encoded) subsets.emplace_back(from_bytes(nb::cast<nb::bytes>(one)));
  return {std::make_shared<const Catalog>(*split.catalog, std::move(subsets))};
}

void bind_reading(nb::module_& module) {
  nb::class_<BoundSplit>(module, "Split")
      .def("__init__",
           [](BoundSplit* self, const nb::bytes& folder, const nb::bytes& name) {
             new (self) BoundSplit{
                 open_catalog(std::string(from_bytes(folder)), std::string(from_bytes(name)))};
           })
      .def_prop_ro("samples", [](const BoundSplit& split) { return split.catalog->samples(); })
      .def_prop_ro("identity", [](const BoundSplit& split) { return split.catalog->identity(); })
      .def("overlaps",
           [](const BoundSplit& split, const BoundSplit& other) {
             return split.catalog->overlaps(*other.catalog);
           })
      .def("select", select_subsets)
      .def("with_subsets", with_subsets)
      .def_prop_ro("name",
                   [](const BoundSplit& split) {
                     return to_name(split.catalog->manifest().shards.front().split);
                   })
      .def("image_sizes",
           [](const BoundSplit& split, const nb::bytes& field) {
             const ImageChoice choice{from_bytes(field)};
             const RecordedSizes recorded =
                 without_gil([&] { return recorded_image_sizes(*split.catalog, choice); });
             return nb::make_tuple(
                 to_sizes(recorded.sizes),
                 recorded.why_unrecorded ? to_exception(*recorded.why_unrecorded) : nb::none());
           })
      .def("media_info",
           [](const BoundSplit& split, const nb::bytes& field) {
             const std::string name(from_bytes(field));
             const RecordedMedia recorded =
                 without_gil([&] { return recorded_media(*split.catalog, name); });
             return nb::make_tuple(
                 to_media_table(recorded.by_sample),
                 recorded.why_unrecorded ? to_exception(*recorded.why_unrecorded) : nb::none());
           })
      .def("has_changed",
           [](const BoundSplit& split) {
             return without_gil([&] { return split.catalog->has_changed(); });
           })
      .def_prop_ro(
          "fields",
          [](const BoundSplit& split) { return to_names(split.catalog->manifest().fields); })
      .def_prop_ro("classes", [](const BoundSplit& split) {
        return to_names(split.catalog->manifest().classes);
      });

  nb::class_<DatasetReader>(module, "DatasetReader")
      .def("__init__", [](DatasetReader* self,
                          const BoundSplit& split) { new (self) DatasetReader(split.catalog); })
      .def("read_sample",
           [](const DatasetReader& reader, std::uint64_t number) {
             const SampleChunk chunk = without_gil([&] { return reader.read_sample(number); });
             return to_sample(chunk, chunk.first);
           })
      .def("read_from",
           [](const DatasetReader& reader, std::uint64_t number) {
             const SampleChunk chunk =
                 without_gil([&] { return reader.read_with_following(number); });
             nb::list samples;
             for (std::size_t i = 0; i < chunk.count; ++i) {
               samples.append(to_sample(chunk, chunk.first + i));
             }
             return samples;
           })
      .def("find_key", [](const DatasetReader& reader, const nb::bytes& name) {
        const std::string key = from_bytes(name);
        const std::optional<std::uint64_t> number =
            without_gil([&] { return reader.find_key(key); });
        return number ? nb::object(nb::int_(*number)) : nb::none();
      });
}

/// A tar header, or None if readers would not split the name back into that key and field.
nb::object member_header(const nb::bytes& key, const nb::bytes& field, std::uint64_t size) {
  const std::string name = from_bytes(key) + '.' + from_bytes(field);
  const std::optional<wds::MemberName> read = wds::split_member_name(name);
  if (!read || read->key != from_bytes(key) || read->field != from_bytes(field) ||
      name.find('\0') != std::string::npos) {
    return nb::none();
  }
  std::vector<std::byte> header(tar::header_bytes(size, name.size()));
  tar::write_header(header.data(), name, size);
  return nb::bytes(header.data(), header.size());
}

}  // namespace
}  // namespace shard::python

// NOLINTNEXTLINE(*-avoid-non-const-global-variables): the macro's own
NB_MODULE(_native, module) {
  using namespace shard::python;
  nb::set_leak_warnings(false);  // a loop that is left unfinished at exit is not a leak
  nb::register_exception_translator(translate);
  module.attr("version") = to_name(shard::version());
  module.def("usable_cpus", shard::usable_cpus);
  module.def("is_image_field", [](const nb::bytes& field) {
    return shard::media_kind(from_bytes(field)) == shard::MediaKind::image;
  });
  module.def("has_junk", [](const nb::bytes& path) { return shard::has_junk(from_bytes(path)); });
  module.def("require_local_path",
             [](const nb::bytes& path) { shard::require_local_path(from_bytes(path)); });
  module.def("is_url", [](const nb::bytes& path) { return shard::is_url(from_bytes(path)); });
  module.def("accept_path", [](const nb::bytes& path) {
    return to_name(shard::accept_path(from_bytes(path)).native());
  });
  module.def("parse_size",
             [](const nb::bytes& text) { return shard::cli::parse_size(from_bytes(text)); });
  module.def("parse_share",
             [](const nb::bytes& text) { return shard::cli::parse_share(from_bytes(text)); });
  module.def("member_header", member_header);
  bind_reading(module);
  bind_loading(module);
  module.def("load_nvjpeg", shard::gpu::load_nvjpeg);  // to test an installation without a GPU
  bind_device_memory(module);
  bind_shared_memory(module);
}
