import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from covey import quantize
from covey.images.picture import read_picture
from tests.pictures import cut_out, png, scene

RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)


def read(tmp_path, content):
    (tmp_path / "image").write_bytes(content)
    return read_picture(tmp_path / "image").pixels


def encoded(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a / 255,
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.int64),
        lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
        np.asfortranarray,
        lambda a: a.repeat(2, axis=1)[:, ::2],
        np.ndarray.tolist,
        Image.fromarray,
    ],
)
@pytest.mark.parametrize("image", [RAMP, np.dstack([RAMP, RAMP.T]), scene(), cut_out()])
def test_the_form_of_an_array_does_not_matter(image, change):
    expected = Image.fromarray(image).convert("RGBA")
    assert np.array_equal(read_picture(change(image)).pixels, expected)


@pytest.mark.parametrize("form", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_upright(tmp_path, orientation, form):
    exif = Image.Exif()
    exif[274] = orientation
    content = encoded(Image.fromarray(scene(6, 9)), form, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA")
    assert expected.size == ((6, 9) if orientation > 4 else (9, 6))
    assert np.array_equal(read(tmp_path, content), expected)


@pytest.mark.parametrize("form", ["PNG", "TIFF", "PPM"])
@pytest.mark.parametrize("grey", [RAMP, RAMP // 255], ids=["ramp", "dark"])
def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path, form, grey):
    content = encoded(Image.fromarray(grey.astype(np.uint16) * 257), form)
    assert np.array_equal(read(tmp_path, content)[..., 1], grey)


@pytest.mark.parametrize("mode", ["CMYK", "P", "PA", "1", "YCbCr", "HSV", "LAB", "RGBa", "La", "F"])
def test_every_mode_looks_as_it_did(mode):
    image = Image.fromarray(RAMP // 128 * 255).convert("RGB")
    via = {"RGBa": "RGBA", "La": "LA", "PA": "P"}.get(mode, "RGB")
    pixels = read_picture(image.convert(via).convert(mode)).pixels
    assert abs(pixels.astype(int) - image.convert("RGBA")).max() <= 1


def test_cmyk_is_not_taken_for_rgba():
    assert quantize(Image.new("CMYK", (2, 2), (0, 255, 255, 0))).hex == ["#ff0000"]


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "chunks"),
    [
        (1, 0, bytes([0b10_000000]), {"tRNS": b"\0\1"}),
        (2, 0, bytes([0b10_01_0000]), {"tRNS": b"\0\2"}),
        (4, 0, b"\xf3", {"tRNS": b"\0\x0f"}),
        (8, 0, b"\x07\x08", {"tRNS": b"\0\7"}),
        (16, 0, b"\x12\x34\x12\x35", {"tRNS": b"\x12\x34"}),
        (8, 2, b"abcabd", {"tRNS": b"\0a\0b\0c"}),
        (16, 2, b"axbyczxxyyzz", {"tRNS": b"axbycz"}),
        (8, 3, b"\0\1", {"PLTE": b"abcdef", "tRNS": b"\0"}),
        (16, 4, b"aa\0\0bb\xff\xff", {}),
    ],
)
def test_every_kind_of_png_transparency_is_kept(tmp_path, depth, colour_type, row, chunks):
    pixels = read(tmp_path, png(2, 1, depth, colour_type, [row], **chunks))
    assert pixels[0, :, 3].tolist() == [0, 255]


def test_an_embedded_profile_is_applied_and_alpha_kept(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    image = cut_out()
    for profile, expected in ((srgb, image), (swapped, image[..., [2, 1, 0, 3]])):
        pixels = read(tmp_path, encoded(Image.fromarray(image), "PNG", icc_profile=profile))
        assert np.array_equal(pixels, expected)


def test_a_grey_profile_is_applied(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"RGB XYZ ", b"GRAYXYZ ").replace(b"rTRC", b"kTRC")
    curve = profile.index(b"para")
    linear = profile[: curve + 8] + struct.pack(">HHI", 0, 0, 65536) + profile[curve + 16 :]
    pixels = read(tmp_path, encoded(Image.new("LA", (1, 1), (128, 9)), "PNG", icc_profile=linear))
    assert pixels.tolist() == [[[188, 188, 188, 9]]]


def press_profile():
    """A CMYK profile under which cyan is a grey of L* 40, and magenta and yellow do not show."""
    same, unit = bytes(range(256)), struct.pack(">9I", *np.eye(3, dtype=int).ravel() * 65536)
    corners = bytes([255, 128, 128, 0, 128, 128] * 4 + [102, 128, 128, 0, 128, 128] * 4)
    table = b"mft1\0\0\0\0\4\3\2\0" + unit + same * 4 + corners + same * 3
    tags = struct.pack(">I4sII", 1, b"A2B0", 144, len(table))
    size = struct.pack(">I", 144 + len(table))
    return (
        (size + b"\0\0\0\0\2\0\0\0prtrCMYKLab " + bytes(12) + b"acsp").ljust(128, b"\0")
        + tags
        + table
    )


@pytest.mark.parametrize("form", ["JPEG", "TIFF"])
@pytest.mark.parametrize(("inks", "grey"), [((255, 0, 0, 0), 94), ((0, 255, 255, 0), 255)])
def test_a_cmyk_profile_is_applied(tmp_path, form, inks, grey):
    content = encoded(Image.new("CMYK", (8, 8), inks), form, icc_profile=press_profile())
    assert read(tmp_path, content)[0, 0] == pytest.approx([grey, grey, grey, 255], abs=2)


def test_a_pngs_gamma_is_passed_on(tmp_path):
    (tmp_path / "in.png").write_bytes(png(1, 1, 8, 0, [b"a"], gAMA=struct.pack(">I", 100_000)))
    quantize(tmp_path / "in.png").save(tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as saved:
        assert (saved.info["gamma"], saved.convert("L").tobytes()) == (1, b"a")


def test_what_is_left_out_is_told():
    image = Image.fromarray(scene())
    with pytest.warns(UserWarning, match="profile"):
        quantize(Image.open(io.BytesIO(encoded(image, "PNG", icc_profile=b"junk"))))
    film = encoded(image, "GIF", save_all=True, append_images=[image.rotate(9)])
    with pytest.warns(UserWarning, match="frames"):
        quantize(Image.open(io.BytesIO(film)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an image"),
        (b"a,b\n1,2\n", "not an image"),
        (encoded(Image.fromarray(scene()), "PNG")[:3000], "damaged"),
        (encoded(Image.fromarray(scene()), "JPEG")[:900], "damaged"),
        (png(14_000, 12_600, 8, 0, []), "175 megapixels"),
        (png(90_000, 90_000, 8, 0, []), "175 megapixels"),
    ],
    ids=["empty", "text", "cut-png", "cut-jpeg", "large", "huge"],
)
def test_bad_files_are_named(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"Cannot read .*image.*{cause}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((0, 4, 3)), "no pixels"),
        (np.zeros((3, 8, 8)), "channels"),
        (np.zeros(5), "height, width"),
        (None, "holds numbers"),
        (np.full((2, 2), np.nan), "nan"),
        (np.full((2, 2), -1e6), "must run from 0"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "175 megapixels"),
    ],
)
def test_bad_arrays_are_refused(image, cause):
    with pytest.raises(ValueError, match=cause):
        quantize(image)
