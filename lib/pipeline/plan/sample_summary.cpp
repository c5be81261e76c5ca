#include "pipeline/plan/sample_summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"
#include "pipeline/output_format.h"
#include "source/files/file_names.h"

namespace shard {

void SampleSummary::add(const PlannedSample& sample) {
  fields_.clear();
  images_.clear();
  for (const PlannedMember& member : sample.members) {
    const std::optional<ImageFormat> format = image_format_of(member.field);
    if (format) images_.push_back(&member);
    const bool encoded =
        format && is_decodable(*format) && is_encoded_image(context_.options.images, member.field);
    fields_.emplace_back(encoded ? "jpg" : std::string_view(member.field));

    if (context_.options.target.compression != Compression::none) {
      bytes_ += member.size;
      compressed_bytes_ += is_compressed_field(member.field) ? member.size : 0;
    }
    if (member.size > tar::max_ustar_size) {
      context_.findings.add(Severity::warning, "huge_member", {.path = member.path},
                            "at 8 GiB or more it needs a pax size record, which wids cannot read, "
                            "nor DALI without its index");
    }
  }
  sets_.add(fields_, sample.key);
  if (context_.options.dry_run) note_pairing(sample);
  survey_images(sample);
}

void SampleSummary::note_pairing(const PlannedSample& sample) {
  constexpr std::size_t most = 20;
  auto pairing = std::ranges::find_if(
      pairings_, [&](const Pairing& known) { return std::ranges::equal(known.fields, fields_); });
  if (pairing == pairings_.end()) {
    if (pairings_.size() == most) return;
    pairing =
        pairings_.insert(pairing, {.fields = {fields_.begin(), fields_.end()},
                                   .example_key = sample.key,
                                   .example_files = sample.skipped(sample.first_file(), {}).files});
  }
  ++pairing->samples;
}

std::vector<Pairing> SampleSummary::pairings() const {
  std::vector<Pairing> sorted = pairings_;
  std::ranges::stable_sort(sorted, std::greater(), &Pairing::samples);
  return sorted;
}

void SampleSummary::suggest(std::vector<Suggestion>& suggestions) const {
  const std::vector<Pairing> all = pairings();
  const auto is_part = [&](const Pairing& other) {
    return other.fields.size() < all[0].fields.size() &&
           std::ranges::all_of(
               other.fields,
               [&](const std::string& field) { return is_one_of(field, all[0].fields); });
  };
  if (std::ranges::none_of(all, is_part)) return;
  suggestions.push_back(
      {"--require " + joined(all[0].fields, ","), "some samples lack a field that most have"});
}

void SampleSummary::survey_images(const PlannedSample& sample) {
  const ImageOptions& options = context_.options.images;
  const auto has_field = [&](std::string_view field) {
    return std::ranges::find(images_, field, &PlannedMember::field) != images_.end();
  };
  met_image_field_ = met_image_field_ || has_field(options.field);
  if (images_.size() < 2) return;

  if (rewrites_images(options) && options.field.empty()) {
    throw Error(ErrorKind::usage, context_.locate(*images_[0]),
                fmt::format("its sample also has the image {}, and a mask must not turn lossy; say "
                            "which to rewrite, as in --image-field {}",
                            context_.locate(*images_[1]).path, images_[0]->field));
  }
  if (options.mode == ImageMode::encode && options.field != "jpg" && has_field(options.field) &&
      has_field("jpg")) {
    throw Error(ErrorKind::usage, {.key = sample.key},
                fmt::format("its {} image would be encoded into the field jpg, which it has "
                            "already; pass --image-field jpg",
                            options.field));
  }
  // Right for pictures and their masks, but also what `pack photos/*` does to unrelated classes.
  const bool is_named =
      !std::ranges::all_of(images_, is_primary_media_field, &PlannedMember::field);
  if (!is_named && images_.front()->source != images_.back()->source && paired_++ == 0) {
    first_paired_ = sample.key;
  }
}

FieldSets SampleSummary::finish() {
  if (const std::string& field = context_.options.images.field;
      !field.empty() && !met_image_field_) {
    throw Error(ErrorKind::usage, {},
                fmt::format("no sample has the field {} that --image-field names; there are {}",
                            field, listed(sets_.all())));
  }
  if (paired_ > 0) {
    context_.findings.add(
        Severity::warning, "paired_sources", {.key = first_paired_},
        fmt::format("images from different sources were paired by name in {}; if those folders are "
                    "classes, name the folder above them instead",
                    counted(paired_, "sample")));
  }
  judge_compression(context_.options.target, bytes_, compressed_bytes_, context_.findings);
  return std::move(sets_);
}

}  // namespace shard
