// Unpacks compressed tables, zips and workbooks into a spool, as archives are unpacked.
#include "source/table/table_file.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/wording.h"
#include "formats/archive/junk.h"
#include "formats/compress/decompressor.h"
#include "formats/xlsx/workbook.h"
#include "source/archive/extract.h"
#include "source/archive/in_place.h"

namespace shard::table {
namespace {

constexpr std::size_t max_zip_members = 100'000;

using ZipMembers = std::map<std::string, FileRange>;

std::string content_extension_of(const Path& name) {
  constexpr std::array codecs{".gz", ".zst", ".zstd", ".xz", ".bz2", ".lz4"};
  const Path lower = ascii_lower(name.filename().native());
  return (is_one_of(lower.extension().native(), codecs) ? lower.stem() : lower).extension();
}

/// Text may begin like zlib or bzip2, so this needs a signature that is not text.
bool is_compressed_table(std::string_view start) {
  constexpr std::string_view bzip2_block = "1AY&SY";
  constexpr std::string_view bzip2_end = "\x17\x72\x45\x38\x50\x90";
  if (start.starts_with("BZh")) return start.find(bzip2_block) == 4 || start.find(bzip2_end) == 4;
  return (sniff_codec(start) != Codec::none && !start.starts_with('x')) ||
         start.starts_with("\x04\x22\x4d\x18");
}

std::uint64_t allowance_for(const FileRange& file, std::uint64_t max_expansion) {
  return static_cast<std::uint64_t>(
      std::min(static_cast<double>(file.size) * static_cast<double>(max_expansion), 0x1p62));
}

class TableUnpacker {
 public:
  TableUnpacker(const FileRange& file, const TextContext& context)
      : context_(context),
        spools_(context.job, containers_, context.scratch_folder, false,
                allowance_for(file, context.max_expansion)) {}

  FileRange decompress(const FileRange& file) {
    archive::Decompressed result = archive::decompress(file, spools_);
    if (result.failure) {
      refuse_text(file, message("this compressed file is damaged: {}. Download or copy it again",
                                *result.failure));
    }
    if (result.trailing_bytes > 0) {
      context_.findings.add(Severity::warning, "trailing_bytes", {.path = file.name},
                            trailing_bytes_message(result.trailing_bytes, "compressed"));
    }
    return std::move(result.archive.bytes);
  }

  TableFile unzip(const FileRange& zip) try {
    const ZipMembers members = extract_members(zip);
    if (members.contains("_rels/.rels")) return {sheet_of(zip, members), ".csv", true};
    if (members.size() == 1)
      return {members.begin()->second, content_extension_of(members.begin()->first)};
    if (members.contains("mimetype") && members.contains("content.xml")) {
      throw_usage_error(zip.name,
                        "OpenDocument files (.ods) are not supported. Save the table as .xlsx or "
                        "CSV");
    }
    throw_usage_error(zip.name, message("this zip contains {}, and is not an .xlsx workbook. "
                                        "Extract the table, or save it as .xlsx or CSV",
                                        counted(members.size(), "file")));
  } catch (const xlsx::UnsupportedWorkbook& error) {
    throw_usage_error(zip.name, error.what());
  } catch (const FormatError& error) {
    refuse_text(zip, message("this workbook or zip file is damaged: {}. Save the table as CSV or "
                             ".xlsx again, or restore the file",
                             error.what()));
  }

 private:
  /// By path, in lower case.
  ZipMembers extract_members(const FileRange& zip) {
    archive::Spools::SpoolWriter spool(spools_, zip.name);
    spool.expect(archive::summarize_zip(zip).bytes);
    ZipMembers members;
    archive::extract_zip(context_.job, zip, spool, [&](const archive::ArchiveEntry& entry) {
      const std::string path = zip::with_slashes(entry.path);
      if (entry.type != archive::ArchiveEntry::Type::file || is_junk(base_name(path))) return;
      members[ascii_lower(path)] = {spool.spool().file, entry.range.offset, entry.size, zip.name};
      if (members.size() <= max_zip_members) return;
      throw_usage_error(zip.name, message("this zip contains more than {}. Save the table as CSV",
                                          counted(max_zip_members, "file")));
    });
    return members;
  }

  FileRange sheet_of(const FileRange& zip, const ZipMembers& members) {
    const auto find_part = [&](const std::string& path) -> xlsx::PartReader {
      const auto found = members.find(path);
      if (found == members.end()) return {};
      return [this, &part = found->second](std::uint64_t offset, std::size_t bytes) {
        context_.job.checkpoint();
        return part.read(offset, bytes);
      };
    };
    archive::Spools::SpoolWriter spool(spools_, zip.name);
    const std::uint64_t start = spool.spool().size;
    const xlsx::SheetChoice sheet =
        xlsx::write_as_csv(find_part, [&](std::string_view text) { spool.append(as_bytes(text)); });
    spool.flush();
    if (!sheet.hidden.empty()) {
      context_.findings.add(
          Severity::note, "table_layout", {.path = zip.name},
          fmt::format("the sheet {} was read, and these hidden sheets were not: {}", sheet.name,
                      listed(sheet.hidden)));
    }
    return {spool.spool().file, start, spool.spool().size - start, zip.name};
  }

  const TextContext& context_;
  Containers containers_;
  archive::Spools spools_;
};

}  // namespace

TableFile unpack_table(FileRange file, const TextContext& context) {
  constexpr std::size_t signature_bytes = 16;
  TableUnpacker unpacker(file, context);
  if (is_compressed_table(file.read(0, signature_bytes))) file = unpacker.decompress(file);
  const std::string start = file.read(0, signature_bytes);
  if (start.starts_with("PK\3\4")) return unpacker.unzip(file);
  if (start.starts_with("\xd0\xcf\x11\xe0")) {
    throw_usage_error(file.name,
                      "old Excel files (.xls) and workbooks with a password are not supported. "
                      "Save the table as .xlsx without a password, or as CSV");
  }
  std::string extension = content_extension_of(file.name);
  return {std::move(file), std::move(extension)};
}

TableFile unpack_text(FileRange file, const TextContext& context) {
  TableFile text = unpack_table(std::move(file), context);
  if (!text.is_sheet) text.bytes = decode_text(std::move(text.bytes), context);
  return text;
}

FileRange copy_to_scratch(const FileRange& range, const TextContext& context) {
  constexpr std::size_t copied_bytes = 8 << 20;
  File copy = File::temporary(context.scratch_folder);
  for (std::uint64_t at = 0; at < range.size; at += copied_bytes) {
    context.job.checkpoint();
    copy.write(at, as_bytes(range.read(at, copied_bytes)));
  }
  return FileRange::of(std::move(copy), range.name);
}

}  // namespace shard::table
