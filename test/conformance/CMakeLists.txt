# Other projects' answers. Python can load only a shared library that is not sanitized.
set(ORIEL_ONNX_DATA /usr/share/libonnx-testdata/data
    CACHE PATH "ONNX's backend test cases (Debian: libonnx-testdata)")
if(BUILD_SHARED_LIBS AND NOT ORIEL_SANITIZE)
  oriel_python_test(conformance_onnx onnx against_onnx.py "$<TARGET_FILE:oriel>"
                    "${ORIEL_ONNX_DATA}")
endif()
