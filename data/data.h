// Public API: data sets, images and words. Link detr::data, which needs no libtorch.
//
// Every function is safe to call from several threads. Bad input throws detr::Error, and warnings go to log.h's sink.
// An image has 8 bits a channel, and is grey, BGR or BGRA, which is laid on white.
// 0 threads is one for each core.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <opencv2/core/mat.hpp>

#include "base/log.h"
#include "data/masks.h"
#include "data/placement.h"

namespace detr {

// Pixels from anywhere, such as a database or a renderer. See Sample::source.
class ImageSource {
 public:
  virtual ~ImageSource() = default;

  // The same image each time, of the sample's size. Called from several threads. The pixels are not changed.
  [[nodiscard]] virtual cv::Mat image(const Sample& sample) const = 0;
};

// Changes a BGR training image and its objects, before the recipe's own augmentation. Called from several threads.
// A run resumes exactly only if all its random choices follow from `seed`. `placed` moves an object with its fields.
using Transform = std::function<void(cv::Mat& image, std::vector<Object>& objects, uint64_t seed)>;

struct ReadOptions {
  std::optional<Split> split;  // all by default
  bool strict = false;         // a bad box is an error, and is not repaired
  int threads = 0;
  bool names_losses = false;  // warn of all that the labels hold and a Dataset cannot, such as attributes
  bool masks = true;          // false passes over them, which saves time and memory
};

// A folder, COCO file or data.yaml, in any layout of docs/data.md. Images stay on disk.
Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options = {});

// The files that read_dataset takes the labels and the classes' names from.
std::vector<std::filesystem::path> list_label_files(const std::filesystem::path& path);

// Whether write_coco wrote it.
bool is_converted_coco(const std::filesystem::path& file);

// Each image keeps its split, and the file notes where the images are, so that it can be trained on as it is.
void write_coco(const std::filesystem::path& file, const Dataset& dataset);

// The same for several files of one folder, by their names. They are replaced together.
void write_coco_files(const std::filesystem::path& folder, const std::map<std::string, Dataset>& files);

// Whether a command was stopped while it wrote into this folder. Every reader refuses such a one.
bool is_unfinished(const std::filesystem::path& folder);

class NewFolder;

enum class DatasetFormat : uint8_t { kCoco, kYolo, kVoc };

// Writes a data set with copies of its images and their words, laid out as labelling tools import it:
// docs/labelling.md.
class DatasetWriter {
 public:
  // Throws unless the folder is new or empty, or another writer left it unfinished. It is unfinished until `finish`.
  DatasetWriter(std::filesystem::path folder, DatasetFormat format, std::vector<Category> categories);

  // Names the sample so that no other has its name, and says where its image will be. One thread at a time.
  [[nodiscard]] std::filesystem::path place(const std::string& name, Split split = Split::kNone);

  // Writes the image of `sample` there, or else `pixels`. Returns the sample as `finish` takes it.
  [[nodiscard]] static Sample store(const std::filesystem::path& place, Sample sample, const cv::Mat& pixels,
                                    const std::vector<Word>& words);

  // Another file for the set's folder.
  void add_file(const std::string& name, std::string_view bytes) const;

  // Writes the labels, in this order. Unless these are `all` the samples, the set stays unfinished.
  void finish(std::vector<Sample> samples, bool all = true) const;

 private:
  std::shared_ptr<const NewFolder> folder_;
  DatasetFormat format_;
  std::vector<Category> categories_;
  std::map<std::string, int> uses_of_stem_;
};

// The same in one call. Each sample needs its image.
void write_dataset(const std::filesystem::path& folder, const Dataset& dataset, DatasetFormat format, int threads = 0);

struct CheckOptions {
  size_t queries = 0;  // the most objects in an image; 0 is 125 for tables, and else as for `detector`
  bool strict = false;
  int threads = 0;
};

// What became of a data set's files of one kind.
struct FileAccount {
  size_t used = 0;
  std::map<std::string, std::vector<std::filesystem::path>> left_out;  // by the reason
};

struct CheckedDataset {
  Dataset usable;
  std::vector<std::string> errors, warnings;
  FileAccount image_files, label_files;
};

// Decodes every image, and lists each fault where read_dataset would throw the first.
CheckedDataset check_dataset(const std::filesystem::path& path, const CheckOptions& options = {});

struct SynthOptions {
  std::filesystem::path out;  // a new or empty folder
  int64_t count = 0;
  uint64_t seed = 0;
  std::filesystem::path fonts;  // empty: the folder that the build chose
  int threads = 0;
  bool pages = false;              // whole pages, in which only the tables' own boxes are labelled
  std::vector<std::string> kinds;  // as `--kinds` takes them; none: articles and accounts
};

struct SynthCounts {
  int64_t train, val;
};

// Renders labelled tables into images/, train/, val/ and words/, as PubTables-1M has them.
SynthCounts write_synthetic_tables(const SynthOptions& options);

enum class Colour : uint8_t { kGrey, kBgr };

// The files given, and the images in the folders given and their subfolders, by name. Throws on a PDF, or a folder
// without images.
std::vector<std::filesystem::path> list_images(const std::vector<std::filesystem::path>& inputs);

// The same for one file or folder, with its PDF files too.
std::vector<std::filesystem::path> list_images_and_pdfs(const std::filesystem::path& input);

// The value that is white in pictures of more than 8 bits that belong together, so that a dark one stays dark.
struct White {
  double value = 0;            // 0 leaves each picture its own
  bool of_one_camera = false;  // otherwise a picture that exactly reaches its own white, such as 1023, keeps that
};

// The greatest of the fewest of 8, 10, 12, 14 or 16 bits that hold its values; 1 for floats up to 2, and 0 for bytes.
double white_of(const cv::Mat& image);

// From up to 64 of the files.
White find_white(const std::vector<std::filesystem::path>& images);

// An image of any depth, as read_image scales a file's.
cv::Mat in_8_bits(const cv::Mat& image, White shared = {});

// Upright by its EXIF orientation, with transparency laid on white. Of several pages it is the first, with a warning.
cv::Mat read_image(const std::filesystem::path& path, Colour colour = Colour::kBgr, White white = {});

// The same from a file's bytes.
cv::Mat decode_image(std::string_view bytes, Colour colour = Colour::kBgr);

// As the first, in the frame and size in which the sample was labelled. Throws if the image cannot be that one.
cv::Mat read_image(const Sample& sample, Colour colour = Colour::kBgr);

// In the format of the path's extension. Throws if that cannot hold the image. A failure leaves an older file whole.
void write_image(const std::filesystem::path& path, const cv::Mat& image, int jpeg_quality = 95);

// A PNG file that is marked as a picture of results. list_images and data sets pass over those in a folder.
void write_drawing(const std::filesystem::path& path, const cv::Mat& image, const std::filesystem::path& source = {});
bool is_drawing(const std::filesystem::path& path);

// Whether write_drawing wrote it for that source, and it has not been changed since.
bool is_drawing_of(const std::filesystem::path& path, const std::filesystem::path& source);

// 255 inside, and else 0; and back, where all that is not 0 is inside.
cv::Mat pixels_of(const Mask& mask);
Mask mask_of_pixels(const cv::Mat& pixels);

// A BGR copy, enlarged if it is small, with each detection outlined and tagged in colour, and a legend below.
cv::Mat draw_detections(const cv::Mat& image, const std::vector<Detection>& detections,
                        const std::vector<Category>& categories);

// The same for a sample's own labels.
cv::Mat draw_labels(const Sample& sample, const std::vector<Category>& categories);

// `given`, unless that is a folder or empty. Then it is the image's STEM_words.json, STEM.tsv, STEM.hocr, STEM.html or
// STEM.json in that folder, or by default near the image. If there is none, it is where the first was looked for.
std::filesystem::path find_words_file(const std::filesystem::path& image, const std::filesystem::path& given = {});

size_t count_word_pages(const std::filesystem::path& file);

struct WordsRequest {
  std::filesystem::path file;
  int page = 0;      // from 1; 0 takes the only one, or the number at the end of the image's name
  double scale = 0;  // pixels to the file's unit; 0 goes by the page's size, or is 1 without one
};

// JSON, Tesseract's TSV, hOCR or `pdftotext -bbox`, told apart by content, and scaled to an image of that size.
std::vector<Word> read_words_for(const std::filesystem::path& image, int width, int height,
                                 const WordsRequest& request);

// The same from the UTF-8 text of a file with one page.
std::vector<Word> parse_words(std::string_view text, int width, int height);

// False if most of the words' boxes miss the image's text, as those of another page or another scale do.
bool words_lie_on_ink(const cv::Mat& image, const std::vector<Word>& words);

// Whether it is HTML, JSON or a workbook that write_tables wrote, and so no words file or work of the user's.
bool is_extracted_tables(const std::filesystem::path& file);

}  // namespace detr
