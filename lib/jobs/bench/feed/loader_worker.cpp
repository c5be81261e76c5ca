// LoaderWorker: the training loop of one rank, which takes batches from a Loader of its own.
#include "jobs/bench/feed/loader_feed.h"
#include "jobs/bench/feed/rank_decoder.h"
#include "loader/epoch.h"

namespace shard {
namespace {

/// Thrown through Epoch::next() when the run is over.
struct RunStopped : std::exception {};

class LoaderWorker final : public BenchWorker {
 public:
  LoaderWorker(const RankContext& context, loading::LoaderCoreOptions options) : context_(context) {
    if (options.decode || context.gpu != nullptr) {
      options.decoder = decoder_ = std::make_shared<RankDecoder>(context, options);
    }
    // An Epoch abandons tasks that are slow to end, but they use the run's sink and shards. Each of
    // them holds the engines, so the release of this pointer shows that the last has ended.
    options.read.engines = {&context.engines,
                            [released = released_](EngineSelector*) { released->set_value(); }};
    loader_ = std::make_shared<loading::LoaderCore>(feed_.datasets(), std::move(options));
  }

  void run(DeliverySink& sink) override {
    if (decoder_) decoder_->deliver_to(sink);
    std::exception_ptr failure;
    try {
      const RunLength& length = context_.plan.length;
      for (std::uint64_t pass = 0; length.seconds > 0 || pass < length.passes; ++pass) {
        run_epoch(context_.first_epoch + pass, sink);
      }
    } catch (const RunStopped&) {
      failure = nullptr;
    } catch (...) {
      failure = std::current_exception();
    }
    const double read_seconds = loader_->counters.read_seconds;
    if (loader_->reads()->direct_refused) context_.history.direct_refused = true;
    sink.count_fetched(feed_.stored_bytes_for(loader_->reads()->bytes_read));
    loader_.reset();
    released_->get_future().wait();
    if (failure) std::rethrow_exception(failure);
    if (decoder_) seconds = decoder_->seconds();
    seconds.read = read_seconds;
  }

 private:
  void run_epoch(std::uint64_t number, DeliverySink& sink) {
    const auto poll = [&] {
      if (sink.is_stopped()) throw RunStopped();
    };
    loading::Epoch epoch(loader_, {.number = number}, poll);
    for (std::uint64_t step = 0; step < loader_->steps(); ++step) {
      // A training loop asks for a batch only once the GPU has begun the step before it.
      sink.await_room();
      poll();
      loading::LoadedBatch batch = epoch.next().value();
      if (step == 0 && loader_->options().sampler.rank == 0) feed_.begin_epoch(number, batch);
      take(batch, sink);
    }
  }

  void take(loading::LoadedBatch& batch, DeliverySink& sink) {
    std::vector<SampleOutcome> uncounted;
    std::uint64_t intact = 0;
    for (loading::SampleRef& ref : batch.samples) {
      const bool is_intact = ref.fault() == nullptr;
      if (is_intact) ++intact;
      // The decoder has counted all that it got.
      if (!decoder_ || (!is_intact && !ref.error)) uncounted.push_back({&ref});
    }
    feed_.count(uncounted, sink);
    sink.pace(intact);
  }

  const RankContext context_;
  LoaderFeed& feed_ = *context_.history.feed;
  std::shared_ptr<RankDecoder> decoder_;  ///< Null if nothing is decoded or copied.
  std::shared_ptr<std::promise<void>> released_ = std::make_shared<std::promise<void>>();
  std::shared_ptr<loading::LoaderCore> loader_;
};

}  // namespace

std::unique_ptr<BenchWorker> make_loader_worker(const RankContext& context,
                                                loading::LoaderCoreOptions options) {
  return std::make_unique<LoaderWorker>(context, std::move(options));
}

}  // namespace shard
