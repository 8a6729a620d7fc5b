<OME Creator="voxkern"><Image Name="a"><Pixels DimensionOrder="XYCZT" SizeX="2" SizeY="2" SizeZ="3" SizeT="2" TimeIncrement="2">
<Channel SamplesPerPixel="1"/><TiffData PlaneCount="3"><UUID FileName="ome.tif">1</UUID></TiffData>
<TiffData FirstT="1" IFD="3" PlaneCount="3"><UUID FileName="./ome.tif">2</UUID></TiffData><Plane PositionX="1"/></Pixels></Image>
<Image Name="b"><Pixels DimensionOrder="XYZTC" SizeC="2"><TiffData IFD="9" PlaneCount="2"/></Pixels></Image></OME>
