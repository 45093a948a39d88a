from popengine.inputs.files.transformers import reprojected as reprojected
