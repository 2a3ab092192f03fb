#include "detr/weights/formats/zip.h"

#include <zip.h>

#include <memory>
#include <vector>

#include "base/messages.h"

namespace detr {

std::map<std::string, std::string> zip_members(std::string_view bytes, const std::string& file) {
  const auto damaged = [&](std::string_view fault) {
    return InputError(
        "{}: cannot read this zip archive: {}.\nThe file is cut off or damaged. Copy or download it again.", file,
        fault);
  };
  zip_error_t error{};
  const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> message(&error, zip_error_fini);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  if (!archive) {
    zip_source_free(source);
    throw damaged(zip_error_strerror(&error));
  }

  std::vector<zip_stat_t> entries;
  size_t room = bytes.size();
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t& entry = entries.emplace_back();
    if (zip_stat_index(archive.get(), i, ZIP_FL_ENC_RAW, &entry) != 0) throw damaged(zip_strerror(archive.get()));
    if (entry.comp_method != ZIP_CM_STORE) {
      throw InputError("{}: this zip archive is compressed, so torch.save did not write it.\nUnpack it.", file);
    }
    if (entry.size > room) throw damaged("its members are larger than the file");
    room -= entry.size;
  }

  std::map<std::string, std::string> members;
  for (const zip_stat_t& entry : entries) {
    const std::string name = entry.name;
    std::string& content = members[name.substr(name.find('/') + 1)] = std::string(entry.size, '\0');
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen_index(archive.get(), entry.index, 0),
                                                                   zip_fclose);
    if (!member) throw damaged(zip_strerror(archive.get()));
    if (zip_fread(member.get(), content.data(), content.size()) != std::ssize(content))
      throw damaged("a member ends early");
    // Reading past the end checks the CRC, which torch.save can be told to leave at 0.
    if (char past = 0; entry.crc != 0 && zip_fread(member.get(), &past, 1) != 0)
      throw damaged("a member's checksum is wrong");
  }
  return members;
}

}  // namespace detr
