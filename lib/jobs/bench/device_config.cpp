// Implements choose_devices(): matches what the options ask for with what this node has.
#include "base/message.h"
#include "base/wording.h"
#include "gpu/jpeg_decoder.h"
#include "jobs/bench/setup.h"

namespace shard {
namespace {

/// Without a demand there is no verdict, and exit code 0 would hide the gap.
void add_gap(DeviceConfig& config, const Workload& workload, const Message& gap) {
  if (!workload.balance) {
    const bool has_advice = gap.text.find(". Pass ") != std::string::npos;
    throw_usage_error("", gap + (has_advice ? "" : ". To measure the rest, leave that option out"));
  }
  config.gaps.push_back(gap.text);
}

/// Empty if there is a GPU and `load` succeeds.
std::string why_unavailable(const DeviceConfig& config, const std::function<void()>& load) {
  if (config.gpus.empty()) return config.why_no_gpu;
  try {
    load();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

DeviceConfig choose_gpus(Device device, const Workload& workload) {
  if (device == Device::host) return {.why_no_gpu = "--device host was given"};
  gpu::GpuList found = gpu::find_gpus();
  require_usage(!found.gpus.empty() || device != Device::cuda,
                "<device cuda> needs a GPU, but {}. Pass <device host> to measure without one",
                found.why_none);
  DeviceConfig config{std::move(found.gpus), found.why_none, found.versions};
  if (workload.gpus() == 0) return config;
  if (config.gpus.empty()) {
    add_gap(config, workload,
            message("the copy to the GPU was not measured, because {}. Run shardbench on the GPU "
                    "node, or pass <device host> to test only the storage and the CPUs",
                    found.why_none));
  } else if (config.gpus.size() < workload.gpus()) {
    add_gap(config, workload,
            message("only {} of the {} could be measured, because no more GPUs are visible",
                    config.gpus.size(), counted(workload.gpus(), "GPU")));
  } else {
    config.gpus.resize(workload.gpus());
  }
  return config;
}

/// Throws Error if nvJPEG cannot start.
bool has_jpeg_units(const gpu::Gpu& gpu) {
  return gpu::make_jpeg_decoder(gpu, {.preallocated_side = 0})->back_end().hardware_cores > 0;
}

void require_index_for_gds(const ShardFile& shard) {
  if (shard.recorded != nullptr && shard.type.is_uncompressed_tar() &&
      !shard.manifest->is_adopted &&
      file_type(shard.index_folder() / index_name(shard.recorded->name)) == FileType::file) {
    return;
  }
  throw make_error(
      ErrorKind::usage, shard.at(),
      message("<gds> needs an uncompressed tar that shardpack wrote, with its index. This shard "
              "has another format or no index. Run `shardpack convert` first, or leave out <gds>"));
}

}  // namespace

DeviceConfig choose_devices(const ReplayOptions& options, const Workload& workload,
                            const ShardSet& set, const DecodeSet& decode_set,
                            const std::string& cufile_refusal) {
  DeviceConfig config = choose_gpus(options.device, workload);
  std::string& why = config.why_no_decoding;
  bool has_units = true;
  if (workload.decode == Decode::gpu)
    why = why_unavailable(config,
                          [&] { has_units = std::ranges::all_of(config.gpus, has_jpeg_units); });
  if (!why.empty()) {
    add_gap(config, workload, message("<decode gpu> could not be measured: {}", why));
  } else if (workload.decode == Decode::none) {
    why = options.gds                      ? "--gds does not decode"
          : options.decode == Decode::none ? "--decode none was given"
                                           : "--decode was not given";
  } else if (decode_set.has_images && !decode_set.has_decodable_images) {
    why = "this build has no decoder for the images' format";
    add_gap(
        config, workload,
        message("decoding could not be measured: {}. Pass <decode none> to skip decoding", why));
  } else if (set.all_recorded() && !lists_images(set)) {
    why = "the dataset has no images";
  } else if (!decode_set.has_images && !lists_images(set) && !requests_decoding(options)) {
    why = "the first samples of the shards have no images";
    config.watches_for_images = true;
  } else {
    config.decode = workload.decode;
    if (!has_units) config.gpu_share = 1;
  }

  if (!options.gds) return config;
  for (const ShardFile& shard : set.shards) require_index_for_gds(shard);
  const std::string failure =
      !cufile_refusal.empty()
          ? cufile_refusal
          : why_unavailable(config, [&] { config.direct = gpu::open_direct_storage(); });
  if (!failure.empty())
    add_gap(config, workload, message("<gds> could not be measured: {}", failure));
  return config;
}

}  // namespace shard
