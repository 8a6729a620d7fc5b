/* Fuzz targets for inputs of many files. Each takes a text that stands for those files. */
#ifndef VOXKERN_FUZZ_SOURCES_H
#define VOXKERN_FUZZ_SOURCES_H

/* Each line holds the numbers of one DICOM file's header, as the module would report them. */
void fuzz_dicom_headers(const char *path);

/* Each line is the name of a file in a folder. */
void fuzz_file_names(const char *path);

/* Saves a TIFF of 12 small pages with this description. */
void fuzz_save_tiff(const char *path, const char *description);

#endif
