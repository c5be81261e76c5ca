#include "jobs/bench/device_config.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"

namespace shard {
namespace {

class Chooser {
 public:
  Chooser(const ReplayOptions& options, const Workload& workload, const ShardSet& set)
      : options_(options), workload_(workload), set_(set) {}

  DeviceConfig choose(const DecodeSet& excerpt) {
    choose_gpus();
    choose_decoder(excerpt);
    if (options_.gds) choose_direct_storage();
    return std::move(route_);
  }

 private:
  /// With no demand there is no verdict, and exit code 0 would hide the gap.
  void lack(const std::string& what) {
    if (!workload_.balance) throw Error(ErrorKind::usage, {}, what);
    route_.gaps.push_back(what);
  }

  void choose_gpus() {
    if (options_.device == Device::host) {
      route_.why_no_gpu = "--device host limits the claim to the host";
      return;
    }
    gpu::GpuList survey = gpu::find_gpus();
    route_.why_no_gpu = survey.why_none;
    route_.gpu_versions = survey.versions;
    route_.gpus = std::move(survey.gpus);
    const std::uint64_t wanted = workload_.gpus();
    if (route_.gpus.empty() && options_.device == Device::cuda) {
      throw Error(ErrorKind::usage, {},
                  fmt::format("--device cuda needs a GPU, but {}; pass --device host to measure "
                              "without one",
                              survey.why_none));
    }
    if (wanted == 0) return;
    if (route_.gpus.empty()) {
      lack(
          fmt::format("the GPU stage was not measured: {}; run on the GPU node, or limit the "
                      "claim with --device host",
                      survey.why_none));
    } else if (route_.gpus.size() < wanted) {
      lack(fmt::format("only {} of the {} could be measured, as no more are visible",
                       route_.gpus.size(), counted(wanted, "GPU")));
    } else {
      route_.gpus.resize(wanted);
    }
  }

  void choose_decoder(const DecodeSet& excerpt) {
    const Decode wanted = wanted_decoding(options_, workload_);
    if (wanted == Decode::none) {
      route_.why_no_decoding = options_.gds                      ? "--gds delivers stored bytes"
                               : options_.decode == Decode::none ? "--decode none was given"
                                                                 : "--decode was not given";
    } else if (const std::string why = wanted == Decode::gpu ? why_not(gpu::load_nvjpeg) : "";
               !why.empty()) {
      route_.why_no_decoding = why;
      lack(fmt::format("--decode gpu could not be measured: {}", why));
    } else if (excerpt.images > 0 && excerpt.decodable_images == 0) {
      route_.why_no_decoding = "this build has no decoder for the images' format";
      lack(fmt::format("decoding could not be measured: {}; pass --decode none to leave it out",
                       route_.why_no_decoding));
    } else if (set_.all_recorded() && !lists_images(set_)) {
      route_.why_no_decoding = "the dataset has no images";
    } else if (excerpt.images == 0 && !lists_images(set_) && !requests_decoding(options_)) {
      route_.why_no_decoding = "the shards' first samples have no images";
      route_.watches_for_images = true;
    } else {
      route_.decode = wanted;
    }
  }

  void choose_direct_storage() {
    const auto has_index = [](const ShardFile& shard) {
      return shard.recorded != nullptr && shard.type.is_uncompressed_tar() &&
             !shard.manifest->is_adopted &&
             file_type(shard.index_folder() / index_name(shard.recorded->name)) == FileType::file;
    };
    if (const auto bare = std::ranges::find_if_not(set_.shards, has_index);
        bare != set_.shards.end()) {
      throw Error(
          ErrorKind::usage, bare->at(),
          "--gds finds and verifies samples by the index of a plain tar that shardpack wrote, "
          "and this shard has none; convert it, or leave out --gds");
    }
    const std::string why = why_not([&] { route_.direct = gpu::open_direct_storage(); });
    if (!why.empty()) lack(fmt::format("--gds could not be measured: {}", why));
  }

  /// Empty if there is a GPU and `load` succeeds.
  [[nodiscard]] std::string why_not(const std::function<void()>& load) const {
    if (route_.gpus.empty()) return route_.why_no_gpu;
    try {
      load();
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  }

  const ReplayOptions& options_;
  const Workload& workload_;
  const ShardSet& set_;
  DeviceConfig route_;
};

}  // namespace

Decode wanted_decoding(const ReplayOptions& options, const Workload& workload) {
  if (options.decode != Decode::automatic) return options.decode;
  return workload.gpus() > 0 && !options.gds ? Decode::cpu : Decode::none;
}

DeviceConfig choose_devices(const ReplayOptions& options, const Workload& workload,
                            const ShardSet& set, const DecodeSet& excerpt) {
  return Chooser(options, workload, set).choose(excerpt);
}

}  // namespace shard
