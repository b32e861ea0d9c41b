"""A large detector of the `transformers` library, from a model hub or a folder."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from tectum.errors import TectumError
from tectum.files.splits import renamed
from tectum_firmware.scene.decoding import Candidates

_FAINTEST = 0.1
# DETR's checkpoints name their ResNet as timm does. The library has the same network under other
# names, and that one needs neither timm nor torchvision.
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_PARTS = {"conv": "convolution", "bn": "normalization"}
_RESNET_NAMES = {
    rf"model\.{old}1\.": f"model.embedder.embedder.{new}." for old, new in _PARTS.items()
} | {
    rf"model\.layer{stage + 1}\.(\d+)\.{old}\.": rf"model.encoder.stages.{stage}.layers.\1.{new}."
    for stage in range(4)
    for number, (short, long) in enumerate(_PARTS.items())
    for old, new in [
        (rf"downsample\.{number}", f"shortcut.{long}"),
        *((f"{short}{at + 1}", f"layer.{at}.{long}") for at in range(3)),
    ]
}


class Teacher:
    """It finds `classes`, which are its own names, or what `rename` makes of those."""

    def __init__(
        self, name: str, classes: Sequence[str], rename: Mapping[str, str] | None = None
    ) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            self._columns = _columns(config.id2label, classes, rename, name)
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                name, trust_remote_code=False
            )
            self._model = _load(name, config)
        except (OSError, ValueError, ImportError) as error:
            reason = str(error).strip().splitlines()[0]
            raise TectumError(
                f"The teacher {name} can't be loaded: {reason} Name an object detector on the "
                "model hub, or a folder with its config.json and model.safetensors."
            ) from error
        found = torch.accelerator.current_accelerator(check_available=True)
        self._model.to(found or "cpu", memory_format=torch.channels_last)
        self._classes = len(classes)

    @torch.no_grad()
    def __call__(self, image: np.ndarray) -> Candidates:
        """The objects of a BGR image, the surest first."""
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        inputs = self._processor(rgb, input_data_format="channels_last", return_tensors="pt")
        outputs = self._model(pixel_values=inputs["pixel_values"].to(self._model.device))
        (found,) = self._processor.post_process_object_detection(
            outputs, threshold=_FAINTEST, target_sizes=[image.shape[:2]]
        )
        scores, labels, corners = (
            found[key].cpu().numpy() for key in ("scores", "labels", "boxes")
        )
        columns = np.array([self._columns.get(label, -1) for label in labels.tolist()], int)
        order = np.argsort(-scores, kind="stable")
        order = order[columns[order] >= 0]
        low, high = np.hsplit(corners[order].astype(float), 2)
        by_class = np.eye(self._classes)[columns[order]] * scores[order, None]
        return Candidates((low + high) / 2, high - low, by_class).within(*image.shape[1::-1])


def _columns(
    own: Mapping[int, str], classes: Sequence[str], rename: Mapping[str, str] | None, teacher: str
) -> dict[int, int]:
    """Which of `classes` each of the teacher's outputs is."""
    names = renamed(own.values(), rename)
    wanted = [name.casefold() for name in classes]
    if unknown := [x for x in classes if x.casefold() not in map(str.casefold, names.values())]:
        known = ", ".join(sorted(set(names.values()) - {"N/A", ""}))
        raise TectumError(
            f"{teacher} has no class {unknown[0]!r}. --rename merges its own, which are: {known}."
        )
    folded = {int(number): names[name].casefold() for number, name in own.items()}
    return {number: wanted.index(name) for number, name in folded.items() if name in wanted}


def _load(name: str, config: Any) -> Any:
    backbone, options = getattr(config, "backbone_config", None), dict[str, Any]()
    depths = _RESNET_DEPTHS.get(getattr(backbone, "backbone", ""))
    if depths and not getattr(config, "dilation", False):
        resnet: Any = transformers.ResNetConfig
        config.backbone_config = resnet(
            depths=depths, out_indices=config.backbone_config.out_indices
        )
        options = {"key_mapping": _RESNET_NAMES}
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        name,
        config=config,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
        **options,
    )
    if report["missing_keys"]:
        raise ValueError(f"it lacks weights such as {min(report['missing_keys'])}.")
    return model.eval()
