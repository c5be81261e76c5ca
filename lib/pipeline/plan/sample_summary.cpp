// Counts the field sets of the planned samples, and checks them against the image options.
#include "pipeline/plan/sample_summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"
#include "pipeline/output_format.h"
#include "pipeline/sample_images.h"

namespace shard {

void SampleSummary::add(const PlannedSample& sample) {
  fields_.clear();
  images_.clear();
  for (const PlannedMember& member : sample.members) {
    const std::optional<ImageFormat> format = image_format_of(member.field);
    if (format) images_.push_back(&member);
    const bool encoded =
        format && is_decodable(*format) && is_encoded_image(options_.images, sample, member.field);
    fields_.emplace_back(encoded ? "jpg" : std::string_view(member.field));

    if (options_.target.compression != Compression::none) {
      bytes_ += member.size;
      compressed_bytes_ += is_compressed_field(member.field) ? member.size : 0;
    }
    if (member.size > tar::max_ustar_size) {
      context_.findings.add(
          Severity::warning, "huge_member", {.path = member.path},
          "this file is 8 GiB or larger, so the tar stores its size in a pax header. wids cannot "
          "read such a tar, and DALI can read it only with the DALI index");
    }
  }
  sets_.add(fields_, sample.key);
  if (options_.dry_run) note_pairing(sample);
  check_images(sample);
}

void SampleSummary::note_pairing(const PlannedSample& sample) {
  constexpr std::size_t max_pairings = 20;
  auto pairing = std::ranges::find_if(
      pairings_, [&](const Pairing& known) { return std::ranges::equal(known.fields, fields_); });
  if (pairing == pairings_.end()) {
    if (pairings_.size() == max_pairings) return;
    pairing = pairings_.insert(pairing, {.fields = {fields_.begin(), fields_.end()},
                                         .example_key = sample.key,
                                         .example_files = sample.skipped({}).files});
  }
  ++pairing->samples;
}

void SampleSummary::suggest_required_fields(std::vector<Suggestion>& suggestions) const {
  if (pairings_.empty()) return;
  const std::vector<std::string>& usual = pairings_[0].fields;
  const auto is_usual = [&](const std::string& field) { return is_one_of(field, usual); };
  const auto is_subset = [&](const Pairing& other) {
    return other.fields.size() < usual.size() && std::ranges::all_of(other.fields, is_usual);
  };
  std::uint64_t lacking = 0;
  for (const Pairing& pairing : pairings_) lacking += is_subset(pairing) ? pairing.samples : 0;
  // If a field is often missing, that is intended: an unlabelled split, videos without thumbnails.
  const auto is_recording = [](const std::string& field) {
    return is_media_field(field) && !is_image_field(field);
  };
  if (lacking == 0 || 10 * lacking > pairings_[0].samples ||
      (std::ranges::any_of(usual, is_recording) && std::ranges::any_of(usual, is_image_field))) {
    return;
  }
  suggestions.push_back({"--require " + joined(usual, ","),
                         fmt::format("to leave out {} without a field that most samples have",
                                     counted(lacking, "sample"))});
}

void SampleSummary::require_one_photograph(const PlannedSample& sample) {
  if (images_.empty()) return;
  std::vector<const PlannedMember*> photographs = images_;
  std::erase_if(photographs, [&](const auto* image) { return is_mask_in(sample, image->field); });
  if (photographs.size() > 1) {
    // `png` is the image, though `alpha.png` sorts before it.
    const PlannedMember* image = *std::ranges::max_element(
        photographs, {},
        [](const PlannedMember* member) { return is_primary_media_field(member->field); });
    const PlannedMember* other = photographs[image == photographs[0] ? 1 : 0];
    throw make_error(ErrorKind::usage, context_.locate(*image),
                     message("this file's sample also has the image {}. One of them may be a mask, "
                             "which lossy compression would damage. Choose the image to rewrite, "
                             "for example with <image_field {}>",
                             context_.locate(*other).path, image->field));
  }
  if (images_.size() > 1 && !photographs.empty()) field_with_masks_ = photographs[0]->field;
  const bool has_only_masks = photographs.empty() || is_mask_field(photographs[0]->field);
  if (has_only_masks && !lone_mask_) lone_mask_ = context_.locate(*images_[0]);
  // A dataset whose only images are `depth.png` or `gt.png` has no masks, but these images.
  if (!photographs.empty() && (!lone_mask_ || field_with_masks_.empty())) return;
  throw make_error(
      ErrorKind::usage, *lone_mask_,
      message("this file seems to be a mask, but its sample has no other kind of image. Choose the "
              "image to rewrite, for example with <image_field {}>",
              field_with_masks_.empty() ? images_[0]->field : field_with_masks_));
}

void SampleSummary::check_images(const PlannedSample& sample) {
  const ImageOptions& options = options_.images;
  const auto has_field = [&](std::string_view field) {
    return std::ranges::find(images_, field, &PlannedMember::field) != images_.end();
  };
  saw_image_field_ = saw_image_field_ || has_field(options.field);
  if (rewrites_images(options) && options.field.empty()) require_one_photograph(sample);
  if (images_.size() < 2) return;

  if (options.mode == ImageMode::encode && options.field != "jpg" && has_field(options.field) &&
      has_field("jpg")) {
    throw make_error(ErrorKind::usage, {.key = sample.key},
                     message("the {} image of this sample would be encoded into the field jpg, but "
                             "the sample already has that field. Pass <image_field jpg> instead",
                             options.field));
  }
  // Pairing is right for images and their masks, but `pack photos/*` also pairs unrelated classes.
  const bool is_named =
      !std::ranges::all_of(images_, is_primary_media_field, &PlannedMember::field);
  const bool is_from_shard = images_.front()->range.crc || images_.back()->range.crc;
  if (!is_named && !is_from_shard && images_.front()->source != images_.back()->source &&
      paired_++ == 0) {
    first_paired_ = sample.key;
  }
}

void SampleSummary::finish(PlanNotes& notes, bool is_rewrite) {
  require_usage(options_.images.field.empty() || saw_image_field_,
                "no sample has the field {} that was given to <image_field>. The fields are: {}",
                options_.images.field, listed(sets_.all()));
  if (paired_ > 0) {
    context_.findings.add(
        Severity::warning, "paired_sources", {.key = first_paired_},
        fmt::format("images from different sources were paired by name in {}. If those folders are "
                    "classes, pass their parent folder as the source instead",
                    counted(paired_, "sample")));
  }
  if (!is_rewrite)
    warn_about_compression(options_.target, bytes_, compressed_bytes_, context_.findings);
  std::ranges::stable_sort(pairings_, std::greater(), &Pairing::samples);
  suggest_required_fields(notes.suggestions);
  notes.pairings = std::move(pairings_);
  notes.fields = std::move(sets_);
}

}  // namespace shard
