#include "detr/zoo/hub/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <random>

#include "base/messages.h"
#include "base/text.h"

namespace detr::hub {
namespace {

class Descriptor {
 public:
  explicit Descriptor(const fs::path& file) : number_(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664)) {
    if (number_ >= 0) return;
    throw InputError("{}: cannot write the file: {}.\nSet HF_HOME to a folder that can be written.", file.string(),
                     std::generic_category().message(errno));
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

fs::path expanded(const std::string& path) {
  return path.starts_with("~/") ? environment({"HOME"}) + path.substr(1) : path;
}

// Each process has its own, since on some network file systems a lock fails, or holds for one machine only. With the
// lock, it takes over what an earlier one left. Should that one still be writing, the checksum will tell.
fs::path own_partial_file(const fs::path& blob, bool alone) {
  fs::path own = fmt::format("{}.{:08x}.incomplete", blob.string(), std::random_device()());
  for (const fs::path& file : list_folder(blob.parent_path())) {
    std::error_code gone;
    if (alone && file.native().starts_with(blob.native() + ".") && file.extension() == ".incomplete")
      fs::rename(file, own, gone);
  }
  return own;
}

}  // namespace

std::string environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != 0) return value;
  }
  return "";
}

fs::path home() {
  if (const std::string given = environment({"HF_HOME"}); !given.empty()) return expanded(given);
  const std::string caches = environment({"XDG_CACHE_HOME"});
  return expanded(caches.empty() ? "~/.cache" : caches) / "huggingface";
}

Cache::Cache(const std::string& repository) {
  const std::string given = environment({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"});
  folder_ = (given.empty() ? home() / "hub" : expanded(given)) /
            ("models--" + std::string(repository).replace(repository.find('/'), 1, "--"));
}

fs::path Cache::snapshot_of(const std::string& revision) const {
  const fs::path reference = folder_ / "refs" / revision;
  return snapshot(is_file(reference) ? std::string(trimmed(read_text(reference))) : revision);
}

void Cache::remember(const std::string& revision, const std::string& commit) const {
  if (snapshot_of(revision) != snapshot(commit)) write_file(folder_ / "refs" / revision, commit);
}

void Cache::add(const std::string& commit, const std::string& name, const std::string& etag,
                const std::function<void(const fs::path&)>& fetch) const {
  const fs::path link = snapshot(commit) / name;
  if (is_file(link)) return;
  const fs::path blob = folder_ / "blobs" / etag;
  const fs::path locks = folder_.parent_path() / ".locks" / folder_.filename();
  for (const fs::path& folder : {link.parent_path(), blob.parent_path(), locks}) make_folder(folder);
  const Descriptor lock(locks / (etag + ".lock"));
  const bool alone = flock(lock.number(), LOCK_EX) == 0;
  if (!is_file(blob)) {
    const fs::path partial = own_partial_file(blob, alone);
    fetch(partial);
    if (const Descriptor written(partial); fsync(written.number()) != 0) {
      const std::string reason = std::generic_category().message(errno);
      fs::remove(partial);  // what is on disk cannot be continued
      throw InputError("{}: cannot write the file: {}.\nCheck the free space, or set HF_HOME to another folder.",
                       partial.string(), reason);
    }
    rename_file(partial, blob);
  }
  if (is_file(link)) return;
  fs::remove(link);  // one whose blob was deleted
  std::error_code no_links;
  fs::create_symlink(fs::path("../../blobs") / etag, link, no_links);
  if (no_links) fs::rename(blob, link);
}

}  // namespace detr::hub
