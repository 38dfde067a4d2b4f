"""oriel.torch.convert, and the layers that it puts in a model."""

import copy
import pickle

import pytest
import torch
from devices import DEVICE, operators
from torch import nn
from torch.testing import assert_close
from unets import UNet, assert_training_repeats, labels_of, train

import oriel.torch
from oriel.torch import ConversionWarning, convert

ARGUMENTS = {
    "Conv": (2, 4, 3, 2, 1, 2, 2),
    "ConvTranspose": (2, 4, 3, 2, 1, 1, 2, True, 2),
    "MaxPool": (3, 2, 1, 2, True, True),
    "AvgPool": (3, 2, 1, True, False),
    "AdaptiveMaxPool": (3, True),
    "AdaptiveAvgPool": (4,),
    "MaxUnpool": (3, 2, 1),
}


def pair(model, dtype=torch.float64):
    model = model.to(DEVICE, dtype)
    return convert(copy.deepcopy(model)), model


def noise(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=True)


def outcome(model, x, *others, **options):
    """The output and every gradient."""
    output = model(x, *others, **options)
    y = output[0] if isinstance(output, tuple) else output
    return output, torch.autograd.grad(y.square().sum(), (x, *model.parameters()))


@pytest.mark.parametrize("name", [kind + axes for kind in ARGUMENTS for axes in ("1d", "2d", "3d")])
def test_each_layer_runs_oriel_and_gives_the_same_results(name):
    kind, axes = name[:-2], int(name[-2])
    converted, stock = pair(getattr(nn, name)(*ARGUMENTS[kind]))
    inputs = [noise(2, 2, *[7] * axes)]
    if kind == "MaxUnpool":
        window = getattr(nn, f"MaxPool{axes}d")(1, 2, return_indices=True)
        inputs = window(*inputs)
    assert_close(outcome(converted, *inputs), outcome(stock, *inputs))
    assert any(name.startswith("oriel::") for name in operators(converted, *inputs))
    assert repr(converted) == f"oriel.{stock}"


def test_options_that_only_some_layers_have():
    x = noise(1, 2, 4, 4)
    assert_close(*(outcome(each, x) for each in pair(nn.AvgPool2d(2, divisor_override=3))))
    layers = pair(nn.ConvTranspose2d(2, 2, 3, 2))
    assert_close(*(outcome(each, x, output_size=(10, 9)) for each in layers))


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
@pytest.mark.parametrize("padding", [(2, 1), "same"], ids=str)
def test_the_padding_mode_is_done_inside_the_kernel(mode, padding):
    converted, stock = pair(nn.Conv2d(2, 3, (5, 4), padding=padding, padding_mode=mode))
    x = noise(2, 2, 3, 5)
    assert_close(outcome(converted, x), outcome(stock, x))
    assert "aten::pad" in operators(stock, x) - operators(converted, x)
    assert torch.autograd.gradgradcheck(converted, x, fast_mode=True)


def test_parameters_keys_and_hooks_stay_and_the_model_can_be_saved():
    model, seen = nn.Sequential(nn.Conv1d(1, 2, 2), nn.ReLU(), nn.MaxPool1d(2)).to(DEVICE), []
    parameters, keys = list(model.parameters()), list(model.state_dict())
    with model[0].register_forward_hook(lambda layer, *_: seen.append(type(layer))):
        assert convert(convert(model)) is model
        y = model(x := noise(1, 1, 5, dtype=torch.float32))
    assert seen == [oriel.torch.nn.Conv1d] and list(model.state_dict()) == keys
    assert all(old is new for old, new in zip(parameters, model.parameters(), strict=True))
    loaded = pickle.loads(pickle.dumps(model))
    assert type(loaded[2]) is oriel.torch.nn.MaxPool1d and torch.equal(loaded(x), y)


class Pointwise(nn.Conv1d):
    """As torchvision's video networks do, it changes only the constructor."""

    def __init__(self, channels):
        super().__init__(channels, channels, 1)


def test_a_subclass_with_no_forward_of_its_own_is_converted_and_can_be_saved():
    converted, stock = pair(Pointwise(2))
    x = noise(1, 2, 3)
    for layer in (converted, copy.deepcopy(converted), pickle.loads(pickle.dumps(converted))):
        assert isinstance(layer, Pointwise) and "oriel::conv" in operators(layer, x)
        assert_close(outcome(layer, x), outcome(stock, x))


def test_a_converted_layer_can_be_parametrized():
    layers = [nn.utils.parametrizations.weight_norm(each) for each in pair(nn.Conv1d(2, 2, 2))]
    x = noise(1, 2, 3)
    assert "oriel::conv" in operators(layers[0], x)
    assert_close(*(outcome(layer, x) for layer in layers))


def test_one_warning_lists_the_layers_that_are_left_alone():
    class Doubled(nn.Conv1d):
        def forward(self, x):
            return 2 * super().forward(x)

    patched = nn.MaxPool1d(2)
    patched.forward = lambda x: x
    layers = {
        "doubled": Doubled(1, 1, 1),
        "complex": nn.Conv1d(1, 1, 1, dtype=torch.complex64),
        "patched": patched,
        "lazy": nn.LazyConv1d(1, 1),
        "normed": nn.utils.parametrizations.weight_norm(nn.Conv1d(1, 1, 1)),
        "power": nn.LPPool1d(2, 2),
        "unwanted": nn.LPPool1d(2, 2),
        "unwanted_too": nn.Conv1d(1, 1, 1),
        "norm": nn.BatchNorm1d(1),
        "plain": nn.Conv1d(1, 1, 1),
    }
    with pytest.warns(ConversionWarning) as caught:
        convert(nn.ModuleDict(layers), where=lambda name, _: "unwanted" not in name)
    (warning,) = caught
    listed = [line.split(":")[0].strip() for line in str(warning.message).splitlines()[1:]]
    assert listed == ["doubled", "complex", "patched", "lazy", "normed", "power"]
    converted = [name for name, layer in layers.items() if repr(layer).startswith("oriel.")]
    assert converted == ["plain"]


@pytest.fixture
def volumes():
    torch.manual_seed(0)
    x = torch.randn(2, 1, 8, 8, 8).to(DEVICE)  # A GPU would draw other numbers.
    return x, labels_of(x)


def test_a_unet_trains_as_the_stock_one_does(volumes):
    converted, stock = pair(UNet((2, 4, 4)), torch.float32)
    losses = train(converted, *volumes, steps=8)
    assert losses == pytest.approx(train(stock, *volumes, steps=8), rel=1e-4)
    assert losses[-1] < losses[0] / 2


def test_two_training_runs_give_the_same_bits(volumes):
    model = convert(UNet((2, 4)).to(DEVICE, memory_format=torch.channels_last_3d))
    assert_training_repeats(model, *volumes)


def small_model():
    return nn.Sequential(
        nn.Conv2d(2, 4, 3, padding="same", padding_mode="reflect"),
        nn.MaxPool2d(2),
        nn.ConvTranspose2d(4, 2, 2, 2),
        nn.AvgPool2d(2),
        nn.AdaptiveAvgPool2d(2),
    )


def test_a_model_compiles_under_autocast_with_no_graph_break():
    model = torch.autocast(DEVICE, torch.bfloat16)(pair(small_model(), torch.float32)[0].forward)
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    x = noise(2, 2, 6, 6, dtype=torch.float32)
    found, expected = compiled(x), model(x)
    assert found.dtype == torch.bfloat16
    assert_close(*((y, torch.autograd.grad(y.sum(), x)) for y in (found, expected)))


def test_a_model_that_was_exported_for_inference_still_has_gradients():
    converted, stock = pair(small_model())
    x = noise(2, 2, 6, 6)
    with torch.no_grad():
        exported = torch.export.export(converted, (x,)).module()
    assert_close(outcome(exported, x), outcome(stock, x))
