<?xml version="1.0" encoding="UTF-8"?>
<SpimData version="0.2">
  <BasePath type="relative">.</BasePath>
  <SequenceDescription>
    <ImageLoader format="spimreconstruction.filemap2">
      <files>
        <FileMapping view_setup="0" timepoint="0" channel="0"><file type="relative">a.tif</file></FileMapping>
      </files>
      <zgroups><zgroup setup="1" timepoint="0"><path>b.zarr</path></zgroup></zgroups>
    </ImageLoader>
    <ViewSetups>
      <ViewSetup>
        <id>0</id><name>0</name><size>40 30 20</size>
        <voxelSize><unit>µm</unit><size>0.5 0.5 2.0</size></voxelSize>
      </ViewSetup>
      <ViewSetup><id>1</id><name>1</name><size>80 60 20</size></ViewSetup>
    </ViewSetups>
    <MissingViews><MissingView timepoint="0" setup="2"/></MissingViews>
  </SequenceDescription>
  <ViewRegistrations>
    <ViewRegistration timepoint="0" setup="0">
      <ViewTransform type="affine"><Name>calibration</Name><affine>1 0 0 0 0 1 0 0 0 0 4 0</affine></ViewTransform>
    </ViewRegistration>
    <ViewRegistration timepoint="0" setup="1">
      <ViewTransform type="affine"><affine>0.0 0.0 1.0 7.5 0.0 1.0 0.0 -2.5E-1 -1.0 0.0 0.0 40.0</affine></ViewTransform>
      <ViewTransform type="affine"><affine>1 0 0 0 0 1 0 0 0 0 4 0</affine></ViewTransform>
    </ViewRegistration>
  </ViewRegistrations>
</SpimData>
