// Fills in the loader's default options, and decodes a sample's image and label.
#include "loader/loader.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/memory/limit.h"
#include "base/message.h"
#include "base/threads/cpus.h"
#include "base/wording.h"
#include "formats/media/kind.h"
#include "formats/table/csv.h"
#include "loader/memory_plan.h"

namespace shard::loading {
namespace {

constexpr std::uint64_t default_window_bytes = 64 << 20;
constexpr std::uint64_t max_default_window_samples = 1 << 16;

/// The mean size of a sample, and at least 1.
std::uint64_t sample_bytes(const Catalog& catalog) {
  std::uint64_t bytes = 0;
  for (const ShardEntry& shard : catalog.manifest().shards) bytes += shard.uncompressed_bytes;
  return (bytes / catalog.samples()) + 1;
}

std::uint64_t usable_memory_bytes() {
  const auto physical = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(physical, memory_limit().value_or(physical));
}

LoaderOptions with_defaults(LoaderOptions options, const Catalog& catalog) {
  if (options.threads == 0) options.threads = usable_cpus();
  if (options.sampler.window_samples == 0) {
    options.sampler.window_samples = std::clamp<std::uint64_t>(
        default_window_bytes / sample_bytes(catalog), 1, max_default_window_samples);
  }
  if (options.memory_bytes == 0) options.memory_bytes = usable_memory_bytes() / 4 * 3;
  options.prefetch = affordable_prefetch(catalog, options);
  return options;
}

std::size_t find_image(const SampleRef& ref, const std::string& wanted, const Location& where) {
  const Index& index = *ref.chunk->index;
  std::optional<std::size_t> found;
  for (const std::size_t member : index.members_of(ref.sample)) {
    const std::string_view field = index.field(member);
    if (!is_selected_image(field, wanted)) continue;
    if (found) {
      throw Error(
          ErrorKind::usage, where,
          fmt::format("this sample has several images ({} and {}). Choose one with image_field=",
                      index.field(*found), field));
    }
    found = member;
  }
  if (found) return *found;
  throw Error(ErrorKind::data, where,
              fmt::format("this sample has no {} to decode. Remove such samples with `shardpack "
                          "convert --require FIELD`",
                          wanted.empty() ? "image" : wanted));
}

std::int64_t parse_label(const SampleRef& ref, const Location& where) {
  std::string_view text = ref.chunk->find(ref.sample, "cls").value_or("-1");
  text = csv::trimmed(text.substr(0, text.find_last_not_of("\r\n") + 1));
  std::int64_t label = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), label);
  if (error == std::errc() && end == text.end()) return label;
  throw Error(ErrorKind::data, where,
              "this sample's cls is not an integer. Fix the label, or pass fields= without cls");
}

Message explain(const Issue& issue) {
  if (issue.code != IssueCode::unchecked)
    return "the image cannot be decoded: " + issue.to_message();
  if (!issue.remedy.empty()) return "the image is " + issue.detail + ", but " + issue.remedy;
  return "the image is " + issue.detail +
         ", which shardpack cannot decode. Omit decode= to get its bytes, or convert the image to "
         "JPEG or PNG first";
}

}  // namespace

Loader::Loader(std::shared_ptr<const Catalog> catalog, LoaderOptions options)
    : catalog_(std::move(catalog)),
      options_(with_defaults(std::move(options), *catalog_)),
      steps_(Sampler::count_steps(catalog_->samples(), options_.sampler)),
      slabs_(sample_bytes(*catalog_) *
             std::min(options_.sampler.window_samples, catalog_->samples())),
      batch_buffers_(options_.sampler.batch_size * image_bytes(), options_.pins_memory),
      processor_({.max_pixels = options_.max_pixels}, pixel_memory_bytes(*catalog_, options_)) {}

void Loader::decode(SampleRef& ref, std::uint64_t epoch, std::span<std::byte> rgb) try {
  const Chunk& chunk = *ref.chunk;
  const Location where = catalog_->shard(chunk.shard).at({}, chunk.index->key(ref.sample));
  if (options_.parses_labels) ref.label = parse_label(ref, where);
  // Seeded by the sample, so that the crop does not depend on threads, ranks or batch size.
  const Rng rng{options_.sampler.seed, epoch, chunk.shard, ref.sample, ref.is_repeat ? 1U : 0U};
  const std::size_t member = find_image(ref, options_.image_field, where);
  const auto choose = [&](image::Size size) {
    image::CropSpec crop = ref.crop_spec = options_.crop->choose(size, rng);
    crop.seek_points = chunk.index->seek_points(member);
    return crop;
  };
  std::optional<Issue> issue;
  try {
    issue = processor_.decode_crop(chunk.content(member), where, choose, rgb);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    // The processor's advice names a size for its own budget, which is only a part of ours.
    throw make_error(
        ErrorKind::usage, where,
        message("the image is too large to decode within the memory limit of {}. Increase <memory>",
                byte_size(options_.memory_bytes)));
  }
  ref.has_lost_range = issue && issue->code == IssueCode::deep_samples;
  if (issue && !ref.has_lost_range) throw make_error(ErrorKind::data, where, explain(*issue));
} catch (const Error& error) {
  if (error.kind() != ErrorKind::data) throw;
  ref.error = std::make_shared<const Error>(error);
}

}  // namespace shard::loading
