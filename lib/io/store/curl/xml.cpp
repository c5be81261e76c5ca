// Parses a server's XML reply into a tree, with Expat.
#include <expat.h>

#include "io/store/curl/transport.h"

namespace shard::network {
namespace {

constexpr std::size_t max_xml_depth = 16;

struct XmlBuilder {
  XML_Parser parser = nullptr;
  std::vector<XmlElement> open{1};  ///< The first holds the root.
};

XmlBuilder& builder_of(void* data) { return *static_cast<XmlBuilder*>(data); }

}  // namespace

std::optional<XmlElement> parse_with_expat(std::string_view text) {
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XmlBuilder builder{parser.get()};
  XML_SetUserData(parser.get(), &builder);
  XML_SetElementHandler(
      parser.get(),
      [](void* data, const char* name, const char**) {
        XmlBuilder& own = builder_of(data);
        own.open.push_back({name});
        if (own.open.size() > max_xml_depth + 1) XML_StopParser(own.parser, XML_FALSE);
      },
      [](void* data, const char*) {
        std::vector<XmlElement>& open = builder_of(data).open;
        open[open.size() - 2].children.push_back(std::move(open.back()));
        open.pop_back();
      });
  XML_SetCharacterDataHandler(parser.get(), [](void* data, const char* piece, int size) {
    builder_of(data).open.back().text.append(piece, static_cast<std::size_t>(size));
  });
  XML_SetStartDoctypeDeclHandler(parser.get(),
                                 [](void* data, const char*, const char*, const char*, int) {
                                   XML_StopParser(builder_of(data).parser, XML_FALSE);
                                 });
  // S3 sends blanks before a slow reply, to keep the connection open.
  text.remove_prefix(std::min(text.find('<'), text.size()));
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), 1) != XML_STATUS_OK)
    return std::nullopt;
  return std::move(builder.open.front().children.front());
}

}  // namespace shard::network
