// The list of junk files. A name belongs here only if no dataset would use it for its own data.
#include "formats/archive/junk.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "formats/common/text.h"

namespace shard {
namespace {

constexpr auto junk_names = std::to_array<std::string_view>(
    {// macOS
     ".ds_store", "__macosx", ".spotlight-v100", ".trashes", ".fseventsd", ".temporaryitems",
     ".documentrevisions-v100", ".appledouble", ".appledb", ".appledesktop", ".apdisk",
     ".localized", ".lsoverride", ".volumeicon.icns", ".metadata_never_index", "icon\r",
     "network trash folder",
     // Windows
     "thumbs.db", "ehthumbs.db", "ehthumbs_vista.db", "desktop.ini", "$recycle.bin",
     "system volume information", ".picasa.ini",
     // Linux
     "lost+found", ".trash", ".directory", ".thumbnails",
     // Synology, QNAP, NetApp, ZFS, Samba and Western Digital
     "@eadir", "#recycle", "#snapshot", "@sharebin", "@synoresource", "@synoeastream",
     ".synologyworkingdirectory", "@recycle", "@recently-snapshot", "@transcode", "@__thumb",
     ".@upload_cache", ".streams", ".snapshot", "~snapshot", ".zfs", ".recycle", ".wdmc",
     // Version control, synchronisation and Python
     ".git", ".gitignore", ".gitattributes", ".gitkeep", ".gitmodules", ".svn", ".hg", ".dvc",
     ".dvcignore", ".dropbox", ".dropbox.cache", ".stfolder", ".stversions", ".huggingface",
     ".ipynb_checkpoints", "__pycache__",
     // Tar's extended headers, as extracted by a program that does not know them
     "paxheader", "paxheaders", "@paxheader", "pax_global_header", "@longlink"});

constexpr auto junk_prefixes = std::to_array<std::string_view>(
    {"._", ".@__", ".~lock.", ".fuse_hidden", ".com.apple.timemachine.", ".nfs.", ".smbdelete"});

/// NTFS streams and Synology's attributes, stored as files. WSL shows the colon as U+F03A.
constexpr auto junk_suffixes = std::to_array<std::string_view>(
    {":zone.identifier", ":zone.identifier:$data", "\xef\x80\xbazone.identifier",
     ":com.dropbox.attrs", "thumbs.db:encryptable", "@synoresource", "@synoeastream"});

/// Microsoft Office locks `a.xlsx` with `~$a.xlsx`.
constexpr auto office_extensions =
    std::to_array<std::string_view>({"doc", "docx", "docm", "dotx", "rtf", "xls", "xlsx", "xlsm",
                                     "xlsb", "csv", "ppt", "pptx", "pptm", "odt", "ods", "txt"});

/// For each byte, a bit for each length that a junk name with that first byte has.
constexpr auto junk_lengths = [] {
  std::array<std::uint32_t, 256> lengths{};
  for (const std::string_view name : junk_names)
    lengths[static_cast<unsigned char>(name[0])] |= std::uint32_t{1} << name.size();
  return lengths;
}();

/// For each byte, whether a junk suffix ends in it.
constexpr auto ends_junk_suffix = [] {
  std::array<bool, 256> found{};
  for (const std::string_view suffix : junk_suffixes)
    found[static_cast<unsigned char>(suffix.back())] = true;
  return found;
}();

static_assert(std::ranges::all_of(junk_prefixes, [](auto prefix) { return prefix[0] == '.'; }));

/// Rules out nearly all names of data by their length and the bytes at their ends.
bool may_be_junk_name(std::string_view name) {
  if (name.size() < 2) return false;
  const auto lower_at = [&](std::size_t i) {
    return static_cast<unsigned char>(ascii_lower(name[i]));
  };
  const unsigned char first = lower_at(0);
  return first == '.' || first == '~' || (first == 'p' && lower_at(1) == 'a') ||
         (name.size() < 32 && ((junk_lengths[first] >> name.size()) & 1) != 0) ||
         ends_junk_suffix[lower_at(name.size() - 1)];
}

bool equals_lower(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, [](char c) { return ascii_lower(c); });
}

/// Whether `name` is `prefix` followed by at least `min_digits` hexadecimal digits.
bool is_numbered(std::string_view name, std::string_view prefix, std::size_t min_digits) {
  return name.size() >= prefix.size() + min_digits &&
         equals_lower(name.substr(0, prefix.size()), prefix) &&
         name.find_first_not_of("0123456789abcdefABCDEF", prefix.size()) == std::string_view::npos;
}

[[gnu::noinline]] bool is_junk_name(std::string_view name) {
  const auto is = [&](std::string_view junk) { return equals_lower(name, junk); };
  const auto begins = [&](std::string_view junk) {
    return equals_lower(name.substr(0, junk.size()), junk);
  };
  const auto ends = [&](std::string_view junk) {
    return name.size() >= junk.size() && equals_lower(name.substr(name.size() - junk.size()), junk);
  };
  return std::ranges::any_of(junk_suffixes, ends) || std::ranges::any_of(junk_names, is) ||
         std::ranges::any_of(junk_prefixes, begins) || is_numbered(name, ".trash-", 1) ||
         is_numbered(name, ".nfs", 4) || is_numbered(name, "paxheaders.", 1) ||
         (name.starts_with("~$") && is_one_of(ascii_lower(extension_of(name)), office_extensions));
}

/// `folder` is the start of the path, up to and with the slash before `name`.
bool is_junk_in(std::string_view folder, std::string_view name) {
  // Hugging Face keeps its records of a download here. In a home folder, it keeps real data too.
  constexpr std::string_view hub_records = "/.cache/huggingface/";
  if (folder.ends_with(hub_records) || folder == hub_records.substr(1))
    return name != "hub" && name != "datasets" && name != "lerobot";
  return may_be_junk_name(name) && is_junk_name(name);
}

}  // namespace

[[gnu::flatten]] bool is_junk(std::string_view path) {
  const std::string_view name = base_name(path);
  return is_junk_in(path.substr(0, path.size() - name.size()), name);
}

[[gnu::flatten]] bool has_junk(std::string_view path) {
  for (std::size_t begin = 0;;) {
    const std::size_t end = path.find('/', begin);
    if (is_junk_in(path.substr(0, begin), path.substr(begin, end - begin))) return true;
    if (end == std::string_view::npos) return false;
    begin = end + 1;
  }
}

}  // namespace shard
