// The I/O engines, requests, appending, block reading and the external sort.
#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "io/appender.h"
#include "io/block_reader.h"
#include "io/sort/sorter.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

std::unique_ptr<Engine> make_engine(const std::string& name) {
  if (name == "inline") return make_inline_engine();
  try {
    if (name == "uring") return make_uring_engine(8, 2);
  } catch (const Error& refusal) {
    WARN(refusal.what());
  }
  return make_thread_engine(4);
}

TEST_CASE("every engine reads many more files than its depth, and reports each failure", "[io]") {
  const auto engine = make_engine(GENERATE("inline", "threads", "uring"));
  const int flags = GENERATE(0, O_DIRECT);
  const TempFolder folder;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < 100; ++i) {
    names.push_back(std::to_string(i));
    if (i != 50) save(folder / names.back(), noise(i * 31, i));
  }
  const File root = File::open_folder(folder.path());
  const BlockRing memory(names.size(), 2 * page_bytes);
  Transfer transfer;
  for (std::size_t i = 0; i < names.size(); ++i) {
    // Every other address is one that direct I/O refuses.
    const std::span into = memory.slot(i).subspan(i % 2, page_bytes);
    transfer.requests.push_back(
        Request::read_file(root.descriptor(), names[i].c_str(), flags, 0, into, page_bytes));
  }
  engine->start(transfer);
  transfer.wait();
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Request& request = transfer.requests[i];
    REQUIRE(request.error() == (i == 50 ? ENOENT : 0));
    REQUIRE((as_text(memory.slot(i).subspan(i % 2, request.transferred())) ==
             (i == 50 ? "" : noise(i * 31, i))));
  }
}

TEST_CASE("a request outlasts refusals, interruptions and short counts", "[io]") {
  std::array<std::byte, 100> memory{};
  Request request = Request::read_file(3, "a", O_DIRECT | O_NOATIME, 1000, memory, 90);
  for (const int error : {EINVAL, EPERM, EINTR, ESTALE}) request.advance(-error);
  REQUIRE(request.step() == Request::Step::open);
  CHECK((request.open_flags() & (O_DIRECT | O_NOATIME)) == 0);
  for (const long result : {7, 40, -EAGAIN}) request.advance(result);
  CHECK(request.descriptor() == 7);
  CHECK(request.offset() == 1040);
  CHECK(request.rest().size() == 60);
  request.advance(50);
  CHECK(request.step() == Request::Step::close);
  CHECK(request.error() == 0);

  Request stuck = Request::write(3, 0, memory);
  for (int attempt = 0; attempt < 100 && stuck.step() != Request::Step::done; ++attempt) {
    stuck.advance(-EAGAIN);
  }
  CHECK(stuck.error() == EAGAIN);
}

TEST_CASE("what is appended and not rewound is what is read back", "[io]") {
  const auto engine = make_engine(GENERATE("inline", "threads", "uring"));
  const TempFolder folder;
  const File file = File::create(folder / "out");
  CAPTURE(file.bypass_cache());
  BufferPool pool;
  Appender appender(*engine, file, pool);
  std::mt19937 random(1);
  const auto append = [&] {
    std::string piece = noise(random() % 20'000, random());
    const std::size_t begin = random() % 2 == 0 ? appender.size() % page_bytes : 0;
    Buffer buffer = pool.take(piece.size() + Appender::slack_bytes);
    const std::span place = buffer.span().subspan(begin, piece.size());
    std::ranges::copy(as_bytes(piece), place.begin());
    appender.append(std::move(buffer), place);
    return piece;
  };
  std::string expected;
  for (int round = 0; round < 40; ++round) {
    expected += append();
    Appender::Mark mark = appender.mark();
    for (int extra = 0; extra < round % 4; ++extra) append();
    appender.rewind(std::move(mark));
  }
  appender.finish();

  const BlockRing ring(3, 2 * page_bytes);
  const auto written = open_file(file.path());
  CAPTURE(written->local()->bypass_cache());
  BlockReader reader(*engine, ring, *written);
  std::string found;
  while (const auto block = reader.next()) found += as_text(block->bytes);
  CHECK((found == expected));
}

TEST_CASE("a file that shrinks under its reader is an error, not a short file", "[io]") {
  const TempFolder folder;
  save(folder / "in", noise(5 * page_bytes, 1));
  const File file = File::open_or_create(folder / "in");
  const auto engine = make_inline_engine();
  const BlockRing ring(1, page_bytes);
  const auto shrinking = open_file(file.path());
  BlockReader reader(*engine, ring, *shrinking);
  REQUIRE(reader.next().has_value());
  file.truncate(page_bytes + 1);
  CHECK_THROWS_AS(reader.next(), Error);
}

TEST_CASE("the sorter gives the same order in memory and through spilled runs", "[io]") {
  const std::size_t memory = GENERATE(20'000U, 1U << 24);
  const TempFolder scratch;
  const Runtime runtime{.threads = GENERATE(1U, 8U)};
  Job job(runtime);
  Sorter sorter(job, scratch.path(), memory);
  std::mt19937 random(1);
  std::vector<std::string> records{"", noise(300'000, 1)};
  while (records.size() < 5000) {
    std::string& record = records.emplace_back(random() % 14, '\0');
    for (char& c : record) c = "\0a\xff"[random() % 3];
    if (random() % 4 == 0) record.insert(0, random() % 3 * 150, 'a');  // as paths begin alike
  }
  for (const std::string& record : records) sorter.add(record);

  std::vector<std::string> sorted;
  sorter.drain([&](std::string_view record) { sorted.emplace_back(record); });
  std::ranges::sort(records);
  CHECK((sorted == records));
  CHECK(list_folder(scratch.path()).empty());
}

}  // namespace
}  // namespace shard::test
