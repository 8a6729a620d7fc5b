"""Makes DICOM files with pydicom."""

import struct

import numpy as np
import pytest

pydicom = pytest.importorskip("pydicom")
uid = pydicom.uid

PATIENT = {"PatientName": "Zzyzx^Quux", "PatientID": "ID8675309", "PatientBirthDate": "19010203"}
AXIAL = (1, 0, 0, 0, 1, 0)
SPACING = (0.75, 0.5)  # Between rows, and between columns.


def item(**attributes):
    data = pydicom.Dataset()
    for keyword, value in attributes.items():
        if value is not None:
            setattr(data, keyword, value)
    return data


def decimals(values):
    return [f"{value:.8g}" for value in values]


def image(pixels, position=(0, 0, 0), cosines=AXIAL, *, bits=None, colour=None, **attributes):
    """A CT image of series 1, unless the attributes say otherwise. None leaves one out."""
    defaults = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "Modality": "CT",
        "SeriesNumber": 1,
        "SeriesInstanceUID": f"1.2.3.{attributes.get('SeriesNumber', 1)}",
        "ImagePositionPatient": None if position is None else decimals(position),
        "ImageOrientationPatient": None if position is None else decimals(cosines),
        "PixelSpacing": list(SPACING),
    }
    data = item(**{**PATIENT, **defaults, **attributes})
    data.set_pixel_data(
        pixels, colour or "MONOCHROME2", bits or 8 * pixels.itemsize, generate_instance_uid=False
    )
    return data


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    pydicom.dcmwrite(path, data, enforce_file_format=True)
    return path


def save_series(folder, volume, positions, cosines=AXIAL, prefix="IM", **attributes):
    """Neither the files' names nor their numbers are in the order of the slices."""
    numbers = np.random.default_rng(0).permutation(len(volume))
    paths = [folder / f"{prefix}{number}" for number in numbers]
    for path, number, pixels, position in zip(paths, numbers, volume, positions, strict=True):
        save(path, image(pixels, position, cosines, InstanceNumber=int(number), **attributes))
    return paths


def along_z(heights):
    return [(0, 0, z) for z in heights]


def encapsulate(data, syntax, frames, fragments=1):
    data.PixelData = pydicom.encaps.encapsulate(frames, fragments, has_bot=False)
    data["PixelData"].VR = "OB"
    data["PixelData"].is_undefined_length = True
    data.file_meta.TransferSyntaxUID = syntax
    return data


def enhanced(frames, groups, **attributes):
    """`groups` has, for each frame, a dictionary from sequences to their attributes."""
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=list(AXIAL))],
        PixelMeasuresSequence=[item(PixelSpacing=list(SPACING))],
        MRTimingAndRelatedParametersSequence=[item(RepetitionTime=1500)],
    )
    own = [item(**{name: [item(**values)] for name, values in each.items()}) for each in groups]
    return image(
        frames,
        None,
        SOPClassUID=uid.EnhancedMRImageStorage,
        Modality="MR",
        PixelSpacing=None,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=own,
        **attributes,
    )


def siemens_header(**fields):
    """The second form of Siemens's CSA header."""
    parts = [struct.pack("<4s4sII", b"SV10", b"\4\3\2\1", len(fields), 77)]
    for name, values in fields.items():
        parts.append(struct.pack("<64si4siii", name.encode(), len(values), b"DS", 3, 6, 77))
        texts = [f"{value}\0".encode() for value in values]
        for text in texts + [b""] * (6 - len(texts)):  # Items come in sixes.
            parts += [struct.pack("<4i", len(text), len(text), 77, len(text)), text]
            parts.append(bytes(-len(text) % 4))
    return b"".join(parts)


def mosaic(volume, position, cosines, normal, **attributes):
    slices, rows, columns = volume.shape
    across = int(np.ceil(np.sqrt(slices)))
    tiles = np.zeros((across**2, rows, columns), volume.dtype)
    tiles[:slices] = volume
    square = np.block([list(row) for row in tiles.reshape(across, across, rows, columns)])
    kind = ["ORIGINAL", "PRIMARY", "M", "MOSAIC"]
    data = image(
        square,
        position,
        cosines,
        Modality="MR",
        ImageType=kind,
        SpacingBetweenSlices=3,
        **attributes,
    )
    header = siemens_header(
        AcquisitionMatrixText=[rows], NumberOfImagesInMosaic=[slices], SliceNormalVector=normal
    )
    data.private_block(0x29, "SIEMENS CSA HEADER", create=True).add_new(0x10, "OB", header)
    return data
